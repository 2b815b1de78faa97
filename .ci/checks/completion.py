"""Types at each shell's prompt, presses Tab, and reads what the line has become."""

import os
import pty
import re
import select
import sys
from pathlib import Path

from restante.app.client.profiles import Profile, add_profile
from restante.schema.codec import b64

SHELLS = {"bash": ["--norc", "-i"], "zsh": ["-f", "-i"], "fish": ["--no-config", "-i"]}
CASES = {
    "doct": "doctor",
    "admin tok": "admin token",
    "serve --metr": "serve --metrics-port",
    "serve --log-format j": "serve --log-format json",
    "--as ali": "--as alice",
    "call inbox.pen": "call inbox.pending",
    "upload repo": "upload report.txt",
}


def completed(terminal: int, typed: str) -> str:
    # Ctrl-A goes to the start of the line, which then prints itself in place of running.
    os.write(terminal, f"msg {typed}\t\x01printf '<%s> ' \x05 END\r".encode())
    seen = ""
    while "<END>" not in seen:
        if not select.select([terminal], [], [], 30)[0]:
            sys.exit(f"No answer to {typed!r}: {seen!r}")
        seen += os.read(terminal, 65536).decode(errors="replace")
    return " ".join(re.findall(r"<([\w.-]+)>", seen)[1:-1])


home = Path(sys.argv[1])
(home / "report.txt").touch()
page = Path("docs/guides/cli.md").read_text()
os.environ.update(
    HOME=str(home),
    MSG_CONFIG_DIR=str(home / "config"),
    PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    TERM="xterm",
)
add_profile(Profile(server="", space="main", handle="alice", subject="", key=b64(bytes(32))))
os.chdir(home)

wrong = []
for shell, options in SHELLS.items():
    [line] = re.findall(rf"^\| {shell} \| `(.*)` \|$", page, re.MULTILINE)
    child, terminal = pty.fork()
    if not child:
        os.execvp(shell, [shell, *options])
    os.write(terminal, line.replace("\\|", "|").encode() + b"\r")
    for typed, expected in CASES.items():
        if (got := completed(terminal, typed)) != expected:
            wrong.append(f"{shell}: {typed!r} became {got!r}, not {expected!r}")
    os.close(terminal)
    os.waitpid(child, 0)
sys.exit("\n".join(wrong) or None)
