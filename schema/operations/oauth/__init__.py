"""Letting an app, such as a hosted chat client, act as an agent."""
