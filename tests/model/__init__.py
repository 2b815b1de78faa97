"""The service's eighteen properties, as one state machine. `grep -r P07 tests` finds a check.

reference/   what each call must answer. It imports nothing of the product
rules/       the commands, by family, and the inputs that they draw
history.py   takes a call through a fault or a race
checker.py   puts each answer to the reference
checks.py    what is read back after each write, and at the end of a history
coverage.py  what a run must have reached
wire.py      the transports, with a signer of their own. path_get.py and typed_batches.py help it
worker.py    the reference consumer, to be killed between its steps
receiver.py  the loopback server that webhooks call
cluster.py   two servers on one storage, to stall and crash
"""
