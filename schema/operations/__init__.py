"""Declarations, in a folder for each feature. The Registry finds them."""
