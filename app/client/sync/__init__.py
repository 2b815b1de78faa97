"""Keeping a folder and a collection the same, without losing an edit to either."""

from restante.app.client.sync.archive import export
from restante.app.client.sync.engine import FolderSync
from restante.app.client.sync.report import Event, Ignored

__all__ = ["Event", "FolderSync", "Ignored", "export"]
