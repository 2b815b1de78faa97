"""Tests of PostgreSQL and the blob stores."""
