"""Anthropic's memory tool on a collection. It needs the package `anthropic`.

A command that succeeds answers in the words of the SDK's file-system tool, since models know them.
"""

import time
from collections.abc import Callable
from itertools import count

from anthropic.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool
from anthropic.types import beta

from restante.app.client.blocking import Client
from restante.app.client.memory_tool.draft import ROOT, Draft, is_file, item_path, missing
from restante.app.client.sync import remote
from restante.app.client.sync.remote import Data
from restante.schema.core.backoff import Backoff
from restante.schema.core.errors import REVISION_CONFLICT, RestanteError
from restante.schema.core.names import composed
from restante.schema.operations.memory.item_paths import folders_of

_BACKOFF = Backoff(first=0.02, longest=1, jitter=1)
_ATTEMPTS = 30


def _size(size: int) -> str:
    step = min(max(size.bit_length() - 1, 0) // 10, 3)
    amount = size / 1024**step
    return f"{amount:.{0 if amount.is_integer() else 1}f}{'BKMG'[step]}"


def _numbered(text: str, start: int, end: int | None) -> str:
    lines = text.split("\n")[start:end]
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, start + 1))


def _listing(path: str, items: list[Data]) -> str:
    """Two levels of a folder. The size of a folder is that of all that it holds."""
    folder = item_path(path)
    depth = len(folder.split("/")) if folder else 0
    sizes: dict[tuple[str, ...], int] = {}
    for item in items:
        names = item["path"].split("/")
        for end in range(depth + 1, min(depth + 2, len(names)) + 1):
            if names[end - 1].startswith("."):
                break
            entry = (*names[:end], *([""] if end < len(names) else []))  # a folder ends in a slash
            sizes[entry] = sizes.get(entry, 0) + item["size"]
    lines = [
        f"Here're the files and directories up to 2 levels deep in {path}, excluding hidden items:",
        f"{_size(sum(item['size'] for item in items))}\t{path}",
        *(f"{_size(size)}\t{ROOT}/{'/'.join(entry)}" for entry, size in sorted(sizes.items())),
    ]
    return "\n".join(lines)


class CollectionMemoryTool(BetaAbstractMemoryTool):
    """`/memories` is the collection, which is made if need be. Each change is one revision."""

    def __init__(
        self,
        client: Client,
        collection: str,
        *,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._client = client
        self._collection = remote.collection_id(client, collection, create=True)
        self._seen: dict[str, str] = {}

    def _run(self, command: Callable[[Draft], str]) -> str:
        """Runs it again on the newest revision whenever another writer came first."""
        for attempt in count(1):
            try:
                head = self._client.call("memory.get", {"collection": self._collection})
                answer = command(draft := Draft(self._client, head, seen=dict(self._seen)))
                if draft.written or draft.deleted:
                    draft.publish()
                break
            except RestanteError as error:
                if error.code != REVISION_CONFLICT.name or attempt == _ATTEMPTS:
                    raise ToolError(error.message) from error
                time.sleep(_BACKOFF.seconds(attempt))
        self._seen = draft.seen
        return answer

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        def show(draft: Draft) -> str:
            found = draft.find(command.path, names_only=True)
            if not is_file(command.path, found):
                if not found and item_path(command.path):
                    raise missing(command.path)
                return _listing(command.path, found)
            span = command.view_range or []
            first, last = span if len(span) == 2 else (1, -1)
            lines = _numbered(draft.text(found[0]), max(first - 1, 0), None if last == -1 else last)
            draft.seen[item_path(command.path)] = found[0]["digest"]
            return f"Here's the content of {command.path} with line numbers:\n{lines}"

        return self._run(show)

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        def add(draft: Draft) -> str:
            draft.require_free(command.path)
            draft.create(item_path(command.path), command.file_text)
            return f"File created successfully at: {command.path}"

        return self._run(add)

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        def replace(draft: Draft) -> str:
            text = draft.text(item := draft.file(command.path))
            if (times := text.count(command.old_str)) != 1:
                raise ToolError(
                    f"old_str occurs {times} times in {command.path}, so nothing was replaced. "
                    "Quote exactly a passage that occurs once."
                )
            line = text.count("\n", 0, text.index(command.old_str))
            draft.edit(item, text := text.replace(command.old_str, command.new_str))
            return (
                "The memory file has been edited. Here is the snippet showing the change "
                f"(with line numbers):\n{_numbered(text, max(line - 2, 0), line + 3)}"
            )

        return self._run(replace)

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        def add_lines(draft: Draft) -> str:
            draft.require_unchanged(item := draft.file(command.path))
            text = draft.text(item)
            lines = text.removesuffix("\n").split("\n") if text else []
            if not 0 <= command.insert_line <= len(lines):
                raise ToolError(f"insert_line must be from 0 to {len(lines)} in {command.path}.")
            lines.insert(command.insert_line, command.insert_text.rstrip("\n"))
            draft.edit(item, "\n".join(lines).removesuffix("\n") + "\n")
            return f"The file {command.path} has been edited."

        return self._run(add_lines)

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        def remove(draft: Draft) -> str:
            if not item_path(command.path):
                raise ToolError(f"{ROOT} itself stays. Delete what is in it.")
            if not (found := draft.find(command.path, names_only=True)):
                raise missing(command.path)
            for item in found:
                draft.require_unchanged(item)
                draft.delete(item)
            return f"Successfully deleted {command.path}"

        return self._run(remove)

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        def move(draft: Draft) -> str:
            old, new = item_path(command.old_path), item_path(command.new_path)
            if not old or old in folders_of(new):
                raise ToolError(f"{command.old_path} cannot move into itself.")
            if not (found := draft.find(command.old_path)):
                raise missing(command.old_path)
            draft.require_free(command.new_path)
            for item in found:
                draft.move(item, new + composed(item["path"]).removeprefix(old))
            return f"Successfully renamed {command.old_path} to {command.new_path}"

        return self._run(move)

    def clear_all_memory(self) -> str:
        def clear(draft: Draft) -> str:
            for item in draft.find(ROOT, names_only=True):
                draft.delete(item)
            return "All memory cleared"

        return self._run(clear)
