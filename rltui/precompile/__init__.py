"""Compiling before it is needed: for `rltui compile`, and in the background of the app."""
