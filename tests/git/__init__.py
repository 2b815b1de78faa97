"""Tests of Git repositories and LFS."""
