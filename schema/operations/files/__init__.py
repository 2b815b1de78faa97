"""Declarations of files and their transfers."""
