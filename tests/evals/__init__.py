"""Scenarios that test how an agent uses Restante. docs/guides/skill.md explains them."""
