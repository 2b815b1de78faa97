from pathlib import Path
from typing import Any

import click

from restante.app.cli import inputs
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.s3_options import s3_options


@click.command()
@click.argument("path", metavar="DIR", type=click.Path(), callback=inputs.not_empty)
@s3_options
@pass_frame
def command(frame: Frame, /, path: str, **flags: Any) -> None:
    """Copy the database and its blobs into a new folder.

    Servers may go on writing. The copy holds the server's keys, so keep it private.
    """
    from restante.app.cli.backups import describe, summary, with_store
    from restante.resolvers.engine.services import system_clock
    from restante.storage.backup.folder import BackupFolder
    from restante.storage.backup.take import take_backup

    folder = BackupFolder(Path(path).expanduser())
    manifest = with_store(frame, flags, lambda store, _: take_backup(store, folder, system_clock))
    frame.show(summary(folder, manifest), lambda data: [f"Saved {describe(data)} in {path}."])
