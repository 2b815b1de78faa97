"""Commands whose start-up time matters get a try before click and the client are imported.

Each module in `_COMMANDS` has `run(words, shared) -> int | None`. It gives the exit code, or None
before it has done anything, to leave the command line to click.
"""

import os
from importlib import import_module

_COMMANDS = {"hook": "restante.app.hosts.hook.command"}
_SHARED = ("--server", "--as")


def take_options(words: list[str], names: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
    """The leading options with these names, as `--name VALUE`, and the words after them."""
    options, rest = {}, list(words)
    while rest[1:] and rest[0] in names:
        options[rest[0]] = rest[1]
        del rest[:2]
    return options, rest


def run(arguments: list[str]) -> int | None:
    shared, words = take_options(arguments, _SHARED)
    if not words or words[0] not in _COMMANDS or os.environ.get("_MSG_COMPLETE"):
        return None
    code: int | None = import_module(_COMMANDS[words[0]]).run(words[1:], shared)
    return code
