"""Tests of webhooks and tool calls."""
