"""The parts of Git's smart HTTP protocol that need refs but no objects: gitprotocol-pack(5)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from string import hexdigits

from restante.resolvers.git.repositories import Ref
from restante.schema.operations.git.repositories import BRANCHES, INVALID_GIT_REQUEST

FLUSH = b"0000"
NO_OBJECT = "0" * 40
KEEPALIVE = b"0005\x01"  # nothing, on the side band for data

_COMMON = "object-format=sha1 agent=restante"
_FETCH_V0 = (
    "multi_ack multi_ack_detailed no-done thin-pack side-band side-band-64k ofs-delta shallow "
    "deepen-since deepen-not deepen-relative no-progress include-tag filter "
    f"allow-tip-sha1-in-want allow-reachable-sha1-in-want {_COMMON}"
)
_SIDE_BAND = "side-band-64k"
_PUSH = f"report-status delete-refs {_SIDE_BAND} atomic ofs-delta quiet {_COMMON}"
_BAND_BYTES = 65515
_LINE_CHARACTERS = 4000
_MOST_ARGUMENTS = 256  # beyond it all refs are listed, which the protocol allows


def lines(texts: Iterable[str]) -> bytes:
    """Packet lines, and the flush that ends them."""
    encoded = (text.encode() for text in texts)
    return b"".join(b"%04x%b\n" % (len(line) + 5, line) for line in encoded) + FLUSH


def payload_length(header: bytes) -> int | None:
    """How many bytes follow a line's first four. None for a flush."""
    if len(header) != 4 or header.strip(hexdigits.encode()):
        raise INVALID_GIT_REQUEST()
    return max(int(header, 16) - 4, 0) if header != FLUSH else None


def text_of(payload: bytes) -> str:
    try:
        return payload.decode().removesuffix("\n")
    except UnicodeDecodeError:
        raise INVALID_GIT_REQUEST("The names of refs must be UTF-8. Rename the ref.") from None


def _texts(request: bytes) -> Iterator[str]:
    at = 0
    while (length := payload_length(request[at : at + 4])) is not None:
        yield text_of(request[at + 4 : at + 4 + length])
        at += 4 + length


CAPABILITIES_V2 = lines(["version 2", "ls-refs=unborn", "fetch=shallow filter", *_COMMON.split()])


def _advertisement(service: str, listed: list[str], capabilities: str) -> bytes:
    first, *rest = listed or [f"{NO_OBJECT} capabilities^{{}}"]
    return lines([f"# service={service}"]) + lines([f"{first}\0{capabilities}", *rest])


def push_advertisement(refs: Sequence[Ref]) -> bytes:
    return _advertisement("git-receive-pack", [f"{ref.oid} {ref.name}" for ref in refs], _PUSH)


def fetch_advertisement(refs: Sequence[Ref], default_branch: str) -> bytes:
    """For protocol v0."""
    head = BRANCHES + default_branch
    listed = [f"{ref.oid} HEAD" for ref in refs if ref.name == head]
    for name, oid, peeled in refs:
        listed += [f"{oid} {name}", *([f"{peeled} {name}^{{}}"] if peeled else [])]
    return _advertisement("git-upload-pack", listed, f"{_FETCH_V0} symref=HEAD:{head}")


def asks_for_refs(request: bytes) -> bool:
    return next(_texts(request), None) == "command=ls-refs"


def wanted(request: bytes) -> set[str]:
    """The objects whose history a fetch would get. To unshallow asks for its boundary's too."""
    depths = (text.removeprefix("deepen ") for text in _texts(request) if text[:7] == "deepen ")
    bounded = all(depth.isdigit() and len(depth) < 10 for depth in depths)
    words = b"want" if bounded else b"want|shallow"
    return {oid.decode() for oid in re.findall(rb"(?:%b) ([0-9a-fA-F]{40})" % words, request)}


def ref_listing(request: bytes, refs: Sequence[Ref], default_branch: str) -> bytes:
    """The answer to protocol v2's `ls-refs`."""
    texts, head = list(islice(_texts(request), _MOST_ARGUMENTS)), BRANCHES + default_branch
    asked = set(texts)
    prefixes = tuple(a.removeprefix("ref-prefix ") for a in asked if a.startswith("ref-prefix "))
    if not prefixes or len(texts) == _MOST_ARGUMENTS:
        prefixes = ("",)
    listed = []
    tip = next((ref.oid for ref in refs if ref.name == head), "unborn")
    if "HEAD".startswith(prefixes) and (tip != "unborn" or asked >= {"unborn", "symrefs"}):
        listed.append(f"{tip} HEAD" + (f" symref-target:{head}" if "symrefs" in asked else ""))
    for name, oid, peeled in refs:
        if name.startswith(prefixes):
            listed.append(
                f"{oid} {name}" + (f" peeled:{peeled}" * bool(peeled and "peel" in asked))
            )
    return lines(listed)


def push_update(command: str) -> dict[str, str] | None:
    """One of `git.push`'s updates. None for the boundary of a shallow clone."""
    match command.partition("\0")[0].split(" ", 2):
        case ["shallow", _]:
            return None
        case [old, new, name]:
            ids = {"old": old, "new": new}
            return {"name": name} | {key: oid for key, oid in ids.items() if oid != NO_OBJECT}
    raise INVALID_GIT_REQUEST()


def asks_for_side_band(command: str) -> bool:
    return _SIDE_BAND in command.partition("\0")[2].split()


def on_side_band(data: bytes) -> bytes:
    parts = (data[at : at + _BAND_BYTES] for at in range(0, len(data), _BAND_BYTES))
    return b"".join(b"%04x\x01%b" % (len(part) + 5, part) for part in parts) + FLUSH


def push_report(reasons: Iterable[tuple[str, str | None]]) -> bytes:
    """Each ref's fate: None, or why it was refused."""
    fates = (
        f"ng {name} {''.join(c if c.isprintable() else ' ' for c in why)}" if why else f"ok {name}"
        for name, why in reasons
    )
    return lines(["unpack ok", *(fate[:_LINE_CHARACTERS] for fate in fates)])
