"""Tests of files and their transfers."""
