"""Authentication, authorization and their cache."""
