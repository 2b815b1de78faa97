"""Tests of subjects, their credentials and their sessions."""
