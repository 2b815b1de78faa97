"""Tests that the manual, the examples, the Skill and generated files are true."""
