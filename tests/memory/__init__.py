"""Tests of versioned memory."""
