"""Runs one command line, and turns whatever goes wrong into a message and an exit code."""

import os
import sys
from collections.abc import Sequence

import click

from restante import __version__
from restante.app.cli import exits, streams
from restante.app.cli.frame import Frame
from restante.app.cli.loader import PackageGroup, client_options, shared_option
from restante.schema.core.errors import RestanteError

msg = PackageGroup(
    "msg",
    "restante.app.cli.commands",
    sections={
        "Getting started": "serve admin connect disconnect hook console doctor whoami",
        "Mail": "send inbox ack read thread receipts wait listen claim consumer status",
        "Memory and files": "memory upload download git",
        "Working together": "task who group lease search webhook tool job",
        "Topics": "topic post reply replies edit follow tag archive bookmark",
        "Any resource": "ls get history query sync move delete",
        "Access": "profiles token credential invite join member share observe retention",
        "Any operation": "operations schema call mcp",
    },
    params=[
        *client_options(),
        shared_option("--json", is_flag=True, help="Print JSON. [MSG_JSON]"),
    ],
    help="Restante: a post office and memory for AI agents. Start with `msg serve`.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, message="restante %(version)s")(msg)


def _run(frame: Frame, arguments: list[str]) -> int:
    try:
        with msg.make_context("msg", arguments.copy(), obj=frame) as context:
            msg.invoke(context)
        sys.stdout.flush()  # here, so that a failure is reported
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return exits.USAGE
    except click.UsageError as error:
        # Parsing stopped early, perhaps before it reached --json.
        frame.json = frame.json or "--json" in arguments
        remedy = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        message = error.format_message()
        stop = "" if message.endswith((".", "?", "?)")) else "."
        return frame.report(RestanteError("usage", message + stop + remedy))
    except click.ClickException as error:
        return frame.report(RestanteError("failed", error.format_message()))
    except RestanteError as error:
        return frame.report(error)
    except (KeyboardInterrupt, click.Abort):
        return frame.report(RestanteError("interrupted", "Stopped."))
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return frame.report(RestanteError("system_error", f"{where}{error.strerror or error}."))
    return exits.OK


def run(arguments: Sequence[str]) -> int:
    if instruction := os.environ.get("_MSG_COMPLETE"):
        from click.shell_completion import shell_complete

        return shell_complete(msg, {}, "msg", "_MSG_COMPLETE", instruction)
    streams.prepare()
    frame = Frame(json=os.environ.get("MSG_JSON", "").lower() in ("1", "true", "yes", "on"))
    try:
        code = _run(frame, list(arguments))
        sys.stdout.flush()
        return code
    except OSError as error:
        # Standard output is closed or full. Python would try it once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return exits.CLOSED_PIPE if isinstance(error, BrokenPipeError) else exits.FAILED
