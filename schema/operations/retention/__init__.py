"""How long a space keeps what it is done with."""
