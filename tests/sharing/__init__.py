"""Tests of grants, share links and observers."""
