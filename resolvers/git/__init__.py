"""Git repositories: their operations, the git program, its packs and its protocol."""
