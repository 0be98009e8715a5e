"""The ways of drawing a world in the main pane. `catalogue.py` lists them."""
