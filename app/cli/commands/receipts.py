import click

from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located
from restante.app.cli.terminal import table


@click.command()
@click.argument("message")
@located("message")
@pass_frame
def command(frame: Frame, message: str) -> None:
    """Show how far each recipient has got with a message."""
    frame.show(
        frame.call("message.receipts", {"id": message}),
        lambda data: table(
            (f"@{i['recipient']['handle']}", "parked" if i["parked"] else i["stage"])
            for i in data["items"]
        ),
    )
