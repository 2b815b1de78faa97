"""Declarations of messages, inboxes, consumers and claims."""
