"""A scrub replaces one text wherever it is stored.

Rows are read and searched here, so the text reaches no statement and no log of PostgreSQL's. That
takes no lock. They are then rewritten a few at a time, each read again under the space's lock.
"""
