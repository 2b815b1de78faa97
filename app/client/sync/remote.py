"""Reading a collection, and keeping a folder's picture of it up to date."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from restante.app.client.blocking import Client
from restante.app.client.errors import INVALID_ANSWER
from restante.app.client.sync.modes import is_marked
from restante.app.client.sync.state import Entry, Link, State, set_entry
from restante.schema.codec import digest
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import PAGE_ITEMS
from restante.schema.core.names import composed
from restante.schema.operations.admin.secrets import SECRET_FOUND

Data = dict[str, Any]

_REMEMBERED_REVISIONS = 1000


def pages(client: Client, operation: str, **arguments: Any) -> Iterator[Data]:
    arguments = {"limit": PAGE_ITEMS.default} | {
        k: v for k, v in arguments.items() if v is not None
    }
    while True:
        yield (page := client.call(operation, arguments))
        if not page["has_more"]:
            return
        arguments["cursor"] = page["cursor"]


def items(client: Client, operation: str, **arguments: Any) -> Iterator[Data]:
    for page in pages(client, operation, **arguments):
        yield from page["items"]


def save_item(client: Client, item: Data, file: Path) -> None:
    """Write an item's bytes, checked against its digest, to a new file."""
    if item["file"]:
        found = client.download(item["file"], file).digest
    else:
        data = item["text"].encode()
        found = digest(data)
        file.write_bytes(data)
    if found != item["digest"]:
        raise RestanteError(INVALID_ANSWER, f"{quoted(item['path'])} came with another digest.")


def transfer_fault(error: RestanteError) -> str:
    """Why one file cannot be moved while others can. Any other error is raised again."""
    if error.code == errors.CREDENTIAL_CEILING.name:
        return (
            "is large or not UTF-8, so it needs a credential that allows file.upload and "
            "transfer.* as well"
        )
    if error.code == errors.LIMIT_EXCEEDED.name:
        return f"is past a limit: {error.message}"
    if error.code == SECRET_FOUND.name and error.data:
        return secret_fault(error.data["findings"][0])
    raise error


def secret_fault(finding: Data) -> str:
    name = finding["field"].rpartition(".")[2]
    place = {"path": "in its path", "name": "in its name", "metadata": "in its metadata"}.get(
        name, f"at line {finding['line']}, column {finding['column']}"
    )
    return f"holds a secret ({finding['rule']}) {place}; take it out, or have the file ignored"


def _items_at(client: Client, collection: str, revision: int, paths: list[str]) -> Iterator[Data]:
    """Where retention has removed the revision, those that the oldest one still has unchanged."""
    read = partial(items, client, "memory.read", collection=collection, paths=paths)
    try:
        yield from read(revision=revision)
    except RestanteError as error:
        if not (oldest := (error.data or {}).get("oldest_revision")):
            raise
        kept = _items_at(client, collection, oldest, paths)
        yield from (item for item in kept if item["revision"] <= revision)


def read(
    client: Client, link: Link, entries: Mapping[str, Entry], paths: Collection[str]
) -> Iterator[tuple[str, Data]]:
    """Each path with the item that its entry stands for. It notes the executable bits it sees."""
    wanted: defaultdict[int, dict[str, str]] = defaultdict(dict)  # revision -> item's path -> path
    for path in paths:
        entry, remote = entries[path], link.remote.get(path)
        is_newest = remote is not None and remote[:2] == entry[:2]
        wanted[link.revision if is_newest else entry.revision][entry.path or path] = path
    for revision, named in wanted.items():
        names, asked = list(named), {composed(name): path for name, path in named.items()}
        for start in range(0, len(names), PAGE_ITEMS.default):
            batch = names[start : start + PAGE_ITEMS.default]
            for item in _items_at(client, link.collection, revision, batch):
                path = asked[composed(item["path"])]
                if (remote := link.remote.get(path)) and remote.revision == item["revision"]:
                    link.remote[path] = remote._replace(executable=is_marked(item["metadata"]))
                yield path, item


def texts(
    client: Client, link: Link, entries: Mapping[str, Entry], paths: Collection[str]
) -> Iterator[tuple[str, bytes]]:
    for path, item in read(client, link, entries, paths):
        if item["text"]:
            yield path, item["text"].encode()


def fetch(
    client: Client, link: Link, entries: Mapping[str, Entry], files: Mapping[str, Path]
) -> dict[str, str]:
    """Save items, each with the digest of its entry, to their files.

    Gives the paths that were refused, and why.
    """
    missing, refused = dict(files), {}
    for path, item in read(client, link, entries, files):
        try:
            save_item(client, item | {"digest": entries[path].digest}, missing.pop(path))
        except RestanteError as error:
            refused[path] = transfer_fault(error)
    if missing:
        raise RestanteError(INVALID_ANSWER, f"The collection lacks {quoted(min(missing))}.")
    return refused


def advance(link: Link, revision: Data) -> None:
    """Note the revision that `link.remote` now shows."""
    link.revision = revision["revision"]
    if link.revision_ids[-1:] != [revision["revision_id"]]:
        link.revision_ids = [*link.revision_ids, revision["revision_id"]][-_REMEMBERED_REVISIONS:]


def _catch_up(client: Client, link: Link, name: str, revision: int | None = None) -> None:
    since = link.revision_ids[-1] if link.revision_ids else None
    selection = {"collection": name, "revision": revision, "since": since}
    found = list(pages(client, "memory.read", names_only=True, **selection))
    listed = (item for page in found for item in page["items"])
    # Tombstones go first, since one may be for another spelling of a path that lives.
    for item in sorted(listed, key=lambda item: bool(item["digest"])):
        path = composed(item["path"])
        spelled = None if item["path"] == path else item["path"]
        entry = Entry(item["digest"], item["revision"], None, spelled)
        set_entry(link.remote, path, entry if item["digest"] else None)
    advance(link, found[-1])
    if since and len(link.remote) > found[-1].get("item_count", len(link.remote)):
        # A scrub has renamed a path, and leaves no tombstone under the old one.
        whole = Link(link.collection)
        _catch_up(client, whole, name, link.revision)
        link.remote = {path: link.remote.get(path, entry) for path, entry in whole.remote.items()}


def _follow(client: Client, link: Link, name: str) -> None:
    if link.sending:
        # A killed command's publication is the next revision, or it is none.
        newest = client.call("memory.get", {"collection": name})["revision"]
        _catch_up(client, link, name, min(link.revision + 1, newest))
        for path, sent in link.sending.items():
            if ((entry := link.remote.get(path)) and entry.digest) == sent:
                link.set_base(path, entry)
        link.sending = {}
    _catch_up(client, link, name)


def _outlast(client: Client, link: Link) -> bool:
    """Go on from the newest revision, if it is retention that has taken the folder's.

    The server then has lost nothing that the folder saw, so every base still holds.
    """
    asked = {"collection": link.collection, "since": link.revision_ids[-1], "limit": 1}
    error = client.request("memory.read", asked).error
    if not (error and "oldest_revision" in (error.data or {})):
        return False
    _catch_up(client, now := Link(link.collection), link.collection)
    link.remote, link.sending = now.remote, {}
    link.revision, link.revision_ids = now.revision, now.revision_ids
    return True


def _rewind(client: Client, link: Link) -> None:
    """After a restore: build on the last revision that both histories have.

    Whatever the server lost, a deletion too, then counts as an edit in the folder, and is sent
    again. A path that the folder was behind on gets no base, so nothing of it can be dropped.
    """
    history, seen = items(client, "memory.history", collection=link.collection), link.revision_ids
    for found in history:
        if found["id"] in seen:
            break
    shared = found if found["id"] in seen else None
    then, now = Link(link.collection), Link(link.collection)
    if shared:
        _catch_up(client, then, link.collection, shared["revision"])
    _catch_up(client, now, link.collection)
    current = {
        path: entry
        for path, entry in then.remote.items()
        if link.base.get(path, ())[:2] == link.remote.get(path, ())[:2]
    }
    # Whoever has written such a path since, even with the same bytes, wants it to stay.
    lost = {p for p, entry in current.items() if p not in link.base and now.remote.get(p) == entry}
    link.base = {p: entry for p, entry in current.items() if p in link.base or p in lost}
    link.lost_deletions = sorted(lost.union(link.lost_deletions))
    link.remote, link.sending = now.remote, {}
    link.revision_ids = seen[: seen.index(shared["id"]) + 1] if shared else []
    advance(link, {"revision": now.revision, "revision_id": now.revision_ids[-1]})


def collection_id(client: Client, name: str, *, create: bool) -> str:
    try:
        return str(client.call("memory.get", {"collection": name})["id"])
    except RestanteError as absent:
        if absent.code != errors.NOT_FOUND.name or not create:
            raise
        try:
            return str(client.call("memory.create", {"name": name})["id"])
        except RestanteError as error:
            if error.code == errors.CONSTRAINT_CONFLICT.name:  # another machine was quicker
                return collection_id(client, name, create=False)
            if error.code == errors.INVALID_ARGUMENT.name and name.startswith(("@", "/")):
                raise absent from None
            raise


def _was_renamed(client: Client, link: Link, name: str) -> bool:
    """Tells a rename from a deletion, neither of which a push may undo by making it anew."""
    if client.request("memory.get", {"collection": name}).error is None:
        return False
    error = client.request("memory.get", {"collection": link.collection}).error
    if error and (error.data or {}).get("deleted"):
        raise errors.NOT_FOUND(
            f"The collection {quoted(name)} was deleted, and the folder is left as it is. Restore "
            f"it with `msg delete --undo {link.collection}`, or create a new one to sync with."
        )
    if error and not _lost(error):
        raise error
    return not error


def _lost(error: RestanteError) -> bool:
    return error.code in (errors.RESYNC_REQUIRED.name, errors.NOT_FOUND.name)


def refresh(client: Client, state: State, name: str, *, create: bool) -> Link:
    """The link to the collection called `name`, at its newest revision.

    It takes one request if little has changed. A revision's id also proves that the name still
    means the same collection on the same server.
    """
    id = None
    for link in state.links.values():
        if name in link.names:
            try:
                _follow(client, link, name)
                return link
            except RestanteError as error:
                if not _lost(error):
                    raise
                if error.code == errors.NOT_FOUND.name and _was_renamed(client, link, name):
                    id = link.collection
                link.names.remove(name)
    id = id or collection_id(client, name, create=create)
    link = state.links.setdefault(id, Link(id))
    try:
        _follow(client, link, id)
    except RestanteError as error:
        if not _lost(error):
            raise
        if not (link.revision_ids and _outlast(client, link)):
            _rewind(client, link)
    link.names.append(name)
    return link
