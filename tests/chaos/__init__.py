"""Real crashes: `make chaos`, or `.ci/checks/chaos.sh` for the short form.

`stage` runs two servers on one PostgreSQL and S3, each behind proxies. `workload` and `team` write
and read while `faults` breaks things, and note what they were told in a `history`. `checker` then
compares that with what the service holds. None of those three imports the product.
"""
