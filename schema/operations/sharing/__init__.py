"""Declarations of grants, share links and observers."""
