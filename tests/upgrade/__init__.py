"""Data that the first release wrote, opened by today's code. `.ci/checks/upgrade.sh` runs this."""
