"""Declarations of webhooks and tool calls."""
