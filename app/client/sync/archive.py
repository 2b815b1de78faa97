"""One revision of a collection as an archive that needs no Restante to read."""

import errno
import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from restante.app.client.blocking import Client
from restante.app.client.sync.folder import local_path
from restante.app.client.sync.modes import is_marked, set_executable
from restante.app.client.sync.remote import Data, pages, save_item
from restante.schema.core import errors

_FORMATS = {".zip": "zip", ".tar": "tar", ".tar.gz": "gztar", ".tgz": "gztar"}


def export(
    client: Client, collection: str, archive: str | os.PathLike[str], revision: int | None = None
) -> Data:
    """Write `items/` and `collection.json`, and give what the latter holds."""
    target = Path(archive)
    kind = next((_FORMATS[end] for end in _FORMATS if target.name.lower().endswith(end)), None)
    if kind is None:
        raise errors.INVALID_ARGUMENT(f"The archive's name must end in {', '.join(_FORMATS)}.")
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, "It exists. Delete it, or pick another name", target)
    target.parent.mkdir(parents=True, exist_ok=True)
    found = client.call("memory.get", {"collection": collection})
    summary: Data = {"format": 1, "name": found["name"], "description": found["description"]}
    listed = []
    with TemporaryDirectory(prefix=".export-", dir=target.parent) as scratch:
        content = Path(scratch).absolute() / "content"
        (content / "items").mkdir(parents=True)
        for page in pages(client, "memory.read", collection=found["id"], revision=revision):
            summary |= {key: page[key] for key in ("revision", "revision_id")}
            for item in page["items"]:
                file = local_path(content / "items", item["path"])
                file.parent.mkdir(parents=True, exist_ok=True)
                save_item(client, item, file)
                if is_marked(item["metadata"]):
                    set_executable(file, True)
                listed.append({key: item[key] for key in ("path", "size", "digest", "metadata")})
        summary["items"] = listed
        text = json.dumps(summary, ensure_ascii=False, indent=2) + "\n"
        (content / "collection.json").write_bytes(text.encode())
        Path(shutil.make_archive(str(content), kind, content)).replace(target)
    return summary
