import click

from restante.app.cli import credentials, inputs, posts, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import on_named
from restante.app.cli.terminal import table


def _label(deletion: views.Data) -> str:
    return str(deletion["name" if deletion["type"] == "file" else "path"])


def _trash_lines(page: views.Data) -> list[str]:
    rows = [
        (each["resource"], each["type"], _label(each), f"until {views.moment(each['remove_at'])}")
        for each in page["items"]
    ]
    return table(rows) or ["The trash is empty."]


def _deleted_lines(deletion: views.Data) -> list[str]:
    return [
        f"Deleted the {deletion['type']} {_label(deletion)}.",
        f"Until {views.moment(deletion['remove_at'])}: msg delete --undo {deletion['resource']}",
    ]


def _removed_lines(deletion: views.Data) -> list[str]:
    return [f"Removed {_label(deletion)} for good."]


@click.command()
@click.argument("resource", required=False)
@click.option("--undo", is_flag=True, help="Restore it from the trash.")
@click.option("--name", help="With --undo: another name, if its own has been taken.")
@click.option("--forever", is_flag=True, help="Remove it from the trash now. There is no undo.")
@click.option("--list", "listing", is_flag=True, help="Show what is in your trash.")
@inputs.request_id_option
@pass_frame
def command(
    frame: Frame,
    resource: str | None,
    undo: bool,
    name: str | None,
    forever: bool,
    listing: bool,
    request_id: str | None,
) -> None:
    """Delete a collection, file, topic or repository, with 30 days to undo it.

    RESOURCE is an id or a path. A bare name is a topic or, if there is none, your collection.

    \b
      msg delete ntoes
      msg delete --undo ntoes --name notes
    """
    if undo + forever + listing > 1 or (name is not None and not undo):
        raise click.UsageError("Give one of --undo, --forever and --list; --name goes with --undo")
    if listing == (resource is not None):
        raise click.UsageError("Give either RESOURCE or --list")
    if resource is None:
        frame.show(credentials.whole_list(frame, "content.trash"), _trash_lines)
        return
    operation = "content.undelete" if undo else "content.delete"
    more = {"name": name, "forever": forever or None}
    done = on_named(
        frame, resource, lambda id: frame.call(operation, {"id": id, **more}, request_id=request_id)
    )
    frame.show(done, posts.placed if undo else _removed_lines if forever else _deleted_lines)
