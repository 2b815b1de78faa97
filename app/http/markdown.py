"""A resource as Markdown: its facts as front matter, then its text or what lies in it."""

import json
import re
from collections.abc import Iterator

from restante.schema.operations.browse.discovery import Resource, ResourcePage

_FRONT_MATTER = (
    *("id", "type", "path", "title", "author_handle", "created_at", "modified_at", "revision"),
    *("generation", "state", "tags", "reply_to", "attachments", "instructions"),
)
_MARKUP = re.compile(r"[\\`*_\[\]<>&!|~#]")
# JSON leaves these as they are, but YAML and some readers break a line at them.
_LINE_BREAKS = str.maketrans({c: f"\\u{ord(c):04x}" for c in "\x85\u2028\u2029"})


def _plain(text: str) -> str:
    """Someone's text on one line, with no markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _listed(page: ResourcePage, path: str) -> Iterator[str]:
    for item in page.items:
        by = f" by @{_plain(item.author_handle)}" if item.author_handle else ""
        title = f": {_plain(item.title)}" if item.title else ""
        yield f"- [{_plain(str(item.name))}]({item.stable_path}), {item.type}{by}{title}"
    if page.cursor:
        yield f"\n[More]({path}?cursor={page.cursor})"
    elif not page.items:
        yield "Nothing is here."


def _body(resource: Resource) -> str:
    if resource.content is not None:
        return resource.content
    path = str(resource.stable_path)
    lines = [f"# {_plain(resource.title or str(resource.name))}", ""]
    if resource.collections and resource.collections.children:
        lines += _listed(resource.collections.children, path)
    elif resource.digest:
        kind = _plain(str(resource.media_type))
        lines.append(f"[{resource.size} bytes of {kind}]({path}/raw), `{resource.digest}`")
    else:
        lines.append(f"A {resource.type}. [Its history]({path}/history) lists its revisions.")
    return "\n".join(lines) + "\n"


def render(resource: Resource) -> str:
    facts = "".join(
        f"{name}: {json.dumps(value, ensure_ascii=False).translate(_LINE_BREAKS)}\n"
        for name in _FRONT_MATTER
        if (value := getattr(resource, name))
    )
    return f"---\n{facts}---\n\n{_body(resource)}"
