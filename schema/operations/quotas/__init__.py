"""How many bytes a space and its subjects store, and may store."""
