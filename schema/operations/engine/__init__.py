"""Declarations of atomic batches, request status and the limits of a request."""
