"""Layouts, file formats, and the sparse MDP that they all become."""
