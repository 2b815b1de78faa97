"""`python -m tests.chaos.pooler COMMAND...` runs tests behind PgBouncer in transaction mode."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from restante.storage.embedded import embedded_postgres
from restante.storage.embedded.endpoint import DATABASE, ROLE
from restante.storage.embedded.programs import account_for
from tests.bench.lab import reserve_port

# Round robin gives consecutive transactions different sessions, so none can lean on the last.
_CONFIG = """
[databases]
* = host={socket_folder} user={role}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
server_idle_timeout = 1
max_client_conn = 1000
log_connections = 0
log_disconnections = 0
log_stats = 0
"""


def _await_port(port: int, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError(f"PgBouncer ended with status {process.returncode}.")


def main(command: list[str]) -> int:
    with tempfile.TemporaryDirectory(dir="/tmp") as name, embedded_postgres(Path(name)) as direct:
        home, port = Path(name, "postgres"), reserve_port()
        config = home / "pgbouncer.ini"
        config.write_text(_CONFIG.format(socket_folder=home / "data", role=ROLE, port=port))
        # Like PostgreSQL, it does not run as root.
        with subprocess.Popen([*account_for(home).prefix, "pgbouncer", "-q", config]) as pooler:
            try:
                _await_port(port, pooler)
                pooled = f"postgresql://{ROLE}@127.0.0.1:{port}/{DATABASE}?sslmode=disable"
                urls = {"MSG_TEST_DATABASE_URL": direct, "MSG_TEST_POOLER_URL": pooled}
                return subprocess.run(command, env=os.environ | urls).returncode
            finally:
                pooler.terminate()


signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it still cleans up
sys.exit(main(sys.argv[1:]))
