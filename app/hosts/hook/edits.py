"""Why a host may not edit some files: another subject's lease covers one."""

import os

from restante.app.hosts.hook.quoting import NOTICE, quoted
from restante.app.hosts.hook.server import Server

_PAGE = 200


def refusal(server: Server, paths: list[str], project: str) -> str:
    """Matched here as by `msg lease check`, since `lease.check` cannot tell files from folders."""
    page = server.read("lease.list", limit=_PAGE)
    leases = page["items"]
    while page["has_more"]:
        page = server.read("lease.list", limit=_PAGE, cursor=page["cursor"])
        leases += page["items"]
    if not leases:
        return ""
    me = server.client.subject or server.read("identity.whoami")["subject"]
    if not (others := [lease for lease in leases if lease["holder"]["id"] != me]):
        return ""
    from restante.app.cli.worktree import WorkTrees, held_paths

    trees = WorkTrees(project)
    # An edit of a link changes its target.
    spelt = map(trees.spell, [*paths, *map(os.path.realpath, paths)])
    for held in held_paths(dict.fromkeys(filter(None, spelt), True), others):
        lease, holder = held["lease"], held["lease"]["holder"]["handle"]
        reason = lease["reason"] and f" The holder's reason: {quoted(lease['reason'])}. {NOTICE}"
        return (
            f"Restante: {held['path']} is leased by @{holder} until {lease['expires_at'][:19]}Z."
            f"{reason or ''} Do not change the file by other means. "
            f"Write to @{holder}, or do other work first."
        )
    return ""
