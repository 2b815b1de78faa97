"""Declarations of versioned memory."""
