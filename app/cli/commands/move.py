import click

from restante.app.cli import inputs, posts
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import locate, on_named


@click.command()
@click.argument("resource")
@click.argument("topic", required=False)
@click.option("--name", help="Its new name.")
@inputs.request_id_option
@pass_frame
def command(
    frame: Frame, resource: str, topic: str | None, name: str | None, request_id: str | None
) -> None:
    """Rename something, or move a topic or a post to TOPIC. Its id stays.

    --name renames a topic, post, collection, file or repository.
    """
    parent = topic and locate(frame, topic)

    def move(id: str) -> object:
        arguments = {"id": id, "parent": parent, "name": name}
        return frame.call("content.move", arguments, request_id=request_id)

    frame.show(
        move(locate(frame, resource)) if parent else on_named(frame, resource, move), posts.placed
    )
