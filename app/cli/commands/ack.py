from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli import inputs, mail, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located
from restante.schema.core.errors import IDEMPOTENCY_CONFLICT


def _arrival(item: views.Data) -> str:
    return str((item["header"] or item[item["type"]])["created_at"])


def _newest_pending(frame: Frame, narrowing: dict[str, Any], until: str | None) -> str | None:
    arguments = {**narrowing, **mail.SUMMARY_READ, "newest_first": True}
    if until is None:
        arguments["limit"] = 1
    while True:
        page = frame.call("inbox.read", arguments)
        for item in page["items"]:
            if until is None or _arrival(item) <= until:
                return str(item["item_id"])
        if not page["has_more"]:
            return None
        arguments["cursor"] = page["cursor"]


def _step_id(request_id: str, step: int) -> str:
    """A long sweep takes several requests, each with an id that follows from the first."""
    return f"{request_id[:120]}.{step + 1}" if step else request_id


def _earlier_steps(frame: Frame, request_id: str) -> list[views.Data]:
    """What an earlier run with this id has committed."""
    steps: list[views.Data] = []
    while not steps or steps[-1]["data"]["has_more"]:
        if not (step := frame.committed(_step_id(request_id, len(steps)), "inbox.ack")):
            break
        steps.append(step)
    return steps


def _acknowledge(
    frame: Frame, arguments: dict[str, Any], request_id: str, answers: list[views.Data]
) -> views.Data:
    """Goes on after the `answers` that there are already."""
    while not answers or answers[-1]["has_more"]:
        step_id = _step_id(request_id, len(answers))
        result = frame.client.request("inbox.ack", inputs.given(**arguments), request_id=step_id)
        answers.append(result.unwrap())
    return {**answers[-1], "swept": sum(answer["swept"] for answer in answers)}


@click.command()
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@click.option(
    "--through",
    metavar="ITEM",
    callback=inputs.not_empty,
    help="Every pending item up to this item or cursor.",
)
@click.option("--all", "everything", is_flag=True, help="Every item that is pending now.")
@mail.narrowing_options
@click.option(
    "--stage",
    type=click.Choice(["received", "processed"], case_sensitive=False),
    default="processed",
    show_default=True,
    help="A received item is still pending.",
)
@click.option("--checkpoint", metavar="CURSOR", help="Save a cursor of `msg inbox --all`.")
@inputs.request_id_option
@located("thread")
@pass_frame
def command(
    frame: Frame,
    /,
    items: tuple[str, ...],
    through: str | None,
    everything: bool,
    stage: str,
    checkpoint: str | None,
    request_id: str | None,
    consumer: str | None,
    **narrowing: str | None,
) -> None:
    """Mark inbox items as processed. Their senders get a receipt.

    --sender, --thread and --kind narrow what --through and --all take.
    """
    acks = [{"item_id": item, "stage": stage} for item in inputs.split_commas(items)]
    sweeps = bool(through or everything)
    if through and everything:
        raise click.UsageError("Give --through or --all, not both")
    if any(narrowing.values()) and not sweeps:
        raise click.UsageError("--sender, --thread and --kind need --through or --all")
    if not (acks or checkpoint or sweeps):
        raise click.UsageError("Name the items, by the ids that `msg inbox` shows, or give --all")
    earlier = _earlier_steps(frame, request_id) if everything and request_id else []
    answers = [step["data"] for step in earlier]
    if answers and [i["item_id"] for i in answers[0]["items"]] != [a["item_id"] for a in acks]:
        raise IDEMPOTENCY_CONFLICT(field="request_id")
    if answers and not answers[-1]["has_more"]:
        frame.note("msg: This request id had already committed, so nothing more was marked.")
    elif everything:
        # A sweep that was cut short goes on only through what was pending when it began.
        began = earlier[0]["committed_at"] if earlier else None
        through = _newest_pending(frame, {"consumer": consumer, **narrowing}, began)
    sweep = {"through": through, "stage": stage, **narrowing} if through else {}

    def lines(answer: views.Data) -> Iterator[str]:
        yield from (f"item {item['item_id']} is {item['stage']}." for item in answer["items"])
        if sweeps:
            yield f"{answer['swept']} marked {stage}."
        if checkpoint:
            yield "Checkpoint saved."

    arguments = {"items": acks, "consumer": consumer, "checkpoint": checkpoint, **sweep}
    frame.show(_acknowledge(frame, arguments, frame.resumable(request_id), answers), lines)
