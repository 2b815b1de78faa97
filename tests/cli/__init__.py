"""Tests of the `msg` command."""
