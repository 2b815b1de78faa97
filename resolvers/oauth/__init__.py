"""Apps that sign in with OAuth: who they are, the consent that they get, and their tokens."""
