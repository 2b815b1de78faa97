"""Connections, migrations, row types and the loader of named SQL."""
