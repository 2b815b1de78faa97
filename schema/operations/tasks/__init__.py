"""Tasks: work that is offered to some and held by one."""
