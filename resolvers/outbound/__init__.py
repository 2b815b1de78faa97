"""Reaching outside: the work queue, the outbound guard, webhooks and tool jobs."""
