"""Real crashes: `make chaos`, or `.ci/checks/chaos.sh` for the short form.

`stage` runs two servers on one PostgreSQL and S3, each behind proxies. `workload` writes and reads
while `faults` breaks things, and notes what it was told in a `history`. `checker` then compares
that with what the service holds. Neither the workload nor the checker imports the product.
"""
