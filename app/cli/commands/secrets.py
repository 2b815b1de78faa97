from collections.abc import Iterator

import click

from restante.app.cli import exits, inputs, views
from restante.app.cli.frame import Frame, pass_frame


def _policy(policy: views.Data) -> Iterator[str]:
    yield f"mode {policy['mode']}"
    yield f"personal data: {', '.join(policy['personal']) or 'none'}"
    yield f"ignored rules: {', '.join(policy['ignore']) or 'none'}"
    for each in policy["patterns"]:
        yield f"pattern {each['name']}={each['pattern']}"


def _finding(finding: views.Data) -> str:
    where = finding["field"] + (f" of {finding['path']}" if finding["path"] else "")
    return f"  {finding['rule']} in {where}, line {finding['line']}, column {finding['column']}"


def _entry(entry: views.Data) -> Iterator[str]:
    words = entry["created_at"], entry["action"], entry["operation"], entry["resource"]
    yield f"{' '.join(filter(None, words))} by @{entry['subject']['handle']}"
    yield from map(_finding, entry["findings"])


def _preview(preview: views.Data) -> Iterator[str]:
    yield f"It would be {preview['outcome']}."
    yield from map(_finding, preview["findings"])


def _named(patterns: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in patterns):
        raise click.UsageError("Give a pattern its name, as in --pattern 'ticket=TK-[0-9]{6}'")
    return {name: text for name, _, text in (each.partition("=") for each in patterns)}


def _listed(patterns: dict[str, str]) -> list[views.Data]:
    return [{"name": name, "pattern": text} for name, text in patterns.items() if text]


def _words(given: list[str] | None) -> list[str] | None:
    return given and [word for word in given if word != "none"]


_pattern = click.option(
    "--pattern", multiple=True, metavar="NAME=RE2", help="A rule of your own. NAME= removes it."
)
_personal = inputs.list_option(
    "--personal", metavar="KINDS", help="Any of email,phone,card, or none."
)
_ignore = inputs.list_option(
    "--ignore", metavar="RULES", help="All the built-in rules to leave out, or none."
)
_mode = click.option("--mode", type=click.Choice(["off", "redact", "refuse"]))


def _change(frame: Frame, options: views.Data) -> views.Data:
    change = {name: _words(options[name]) for name in ("personal", "ignore")}
    if given := _named(options["pattern"]):
        now = {
            each["name"]: each["pattern"] for each in frame.call("secrets.policy", {})["patterns"]
        }
        return {**change, "mode": options["mode"], "patterns": _listed(now | given)}
    return {**change, "mode": options["mode"]}


@click.group()
def command() -> None:
    """Keep keys and personal data out of the space."""


@command.command()
@pass_frame
def show(frame: Frame) -> None:
    """Show the policy."""
    frame.show(frame.call("secrets.policy", {}), _policy)


@command.command("set")
@_mode
@_pattern
@_personal
@_ignore
@pass_frame
def set_policy(frame: Frame, /, **options: object) -> None:
    """Change the policy. What you leave out stays.

    \b
      msg secrets set --mode redact --personal email,phone
      msg secrets set --pattern 'customer=CU-[0-9]{8}'
    """
    frame.show(frame.call("secrets.set_policy", _change(frame, options)), _policy)


@command.command()
@_mode
@_pattern
@_personal
@_ignore
@pass_frame
def preview(frame: Frame, /, **options: object) -> None:
    """Show what the policy would do with the text on standard input.

    Owners can try changes, which are not stored. It fails if a rule matches.
    """
    change = inputs.given(**_change(frame, options))
    found = frame.call(
        "secrets.preview", {"text": inputs.read_body(None), "policy": change or None}
    )
    frame.show(found, _preview)
    if found["findings"]:
        raise click.exceptions.Exit(exits.FAILED)


@command.command()
@inputs.page_options
@pass_frame
def audit(frame: Frame, limit: int | None, cursor: str | None) -> None:
    """List the writes that were refused or redacted, newest first."""
    page = frame.call("secrets.audit", {"limit": limit, "cursor": cursor})
    frame.show(page, lambda page: views.page(page, _entry, "No write has held a secret."))
