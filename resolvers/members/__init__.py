"""Adds subjects and credentials, and finds whom a name, a group or a resource reaches."""
