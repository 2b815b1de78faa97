import click

from restante.app.cli import exits, inputs
from restante.app.cli.frame import Frame, pass_frame
from restante.schema.core.limits import REQUEST_BYTES


def _generation(text: str) -> tuple[str, int]:
    resource, _, generation = text.rpartition("=")
    if not resource or not generation.isdecimal() or len(generation) > 19:
        raise click.UsageError("--expect takes ID=GENERATION, as in --expect r_1=3")
    return resource, int(generation)


@click.command()
@click.argument("operation", shell_complete=inputs.operation_names)
@click.argument("arguments", metavar="[JSON]", default="{}")
@inputs.request_id_option
@click.option(
    "--expect", multiple=True, metavar="ID=N", help="Write only if this resource has generation N."
)
@pass_frame
def command(
    frame: Frame, operation: str, arguments: str, request_id: str | None, expect: tuple[str, ...]
) -> None:
    """Run any operation.

    JSON holds its arguments; `-` reads them from standard input. It prints the result's data, and
    with --json the whole envelope. See `msg operations` and `msg schema`.

    \b
      msg call message.send '{"to": ["bob"], "body": "Hello"}'
    """
    text = inputs.read_input(None, REQUEST_BYTES.default, "JSON") if arguments == "-" else arguments
    result = frame.request(
        operation,
        inputs.json_object(text, "The arguments"),
        request_id=request_id,
        expected_generations=[_generation(pair) for pair in expect],
    )
    frame.show(result.envelope if frame.json else result.unwrap())
    if result.error:
        raise click.exceptions.Exit(exits.code_for(result.error))
