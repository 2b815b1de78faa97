"""`msg hook`. A host runs it after every tool, so it imports little beyond `LeanClient`."""
