"""Tests of the routes that take their request from a URL."""
