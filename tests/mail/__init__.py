"""Tests of messages, inboxes, consumers and claims."""
