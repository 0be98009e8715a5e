"""Reading and writing worlds, in rltui's formats and other people's."""
