"""Declarations of Git repositories and LFS."""
