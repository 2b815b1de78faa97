"""Tests of authentication, authorization and their cache."""
