"""Running rltui's own algorithm on a script's environment, to tell why the script does not learn."""
