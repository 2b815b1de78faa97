"""A purge leaves empty tombstones, so that every id, cursor and feed item still leads somewhere."""
