"""Which agents a host may be in a project. The first is the default, and MSG_AS picks another.

Hooks find the roster by folder, because some hosts run the main checkout's hooks in a work tree.
"""

import json
import os
from collections.abc import Sequence

_FOLDERS = {"claude-code": ".claude"}


def path_in(project: str, host: str) -> str:
    return os.path.join(project, _FOLDERS.get(host, f".{host}"), "restante.json")


def read(project: str, host: str) -> list[str]:
    """Profile names. Raises ValueError for a damaged file."""
    try:
        with open(path_in(project, host), "rb") as file:
            agents = json.load(file)["agents"]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (ValueError, LookupError, TypeError):
        agents = None
    if not isinstance(agents, list) or not all(isinstance(name, str) for name in agents):
        raise ValueError(f"{path_in(project, host)} is damaged")
    return agents


def nearest(folder: str, host: str) -> tuple[str, list[str]] | None:
    """The connected project that holds `folder`, and its agents."""
    folder = os.path.abspath(folder)
    while not (agents := read(folder, host)):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder, agents


def wanted() -> str:
    return os.environ.get("MSG_AS", "").strip().lower().removeprefix("@")


def choose(agents: Sequence[str]) -> str:
    """An MSG_AS that a person's shell happens to hold cannot make an agent that person."""
    return wanted() if wanted() in agents else agents[0]
