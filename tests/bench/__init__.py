"""The benchmark: `make bench`, or `make bench ARGS="mail --quick"` for some suites.

A suite is a module in `suites/` with `async def run(lab: Lab) -> None`. It starts servers through
the lab, times the product and a baseline in the same run, and calls `lab.report` for each case.
A suite that sets `SLOW = True` runs only when named, or with `--all`.
"""
