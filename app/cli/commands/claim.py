from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli import inputs, mail, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import located


def _claimed(claimed: views.Data) -> Iterator[str]:
    first, *rest = views.inbox_item(claimed["item"])
    until = views.moment(claimed["expires_at"])
    yield from (first, f"  claim: attempt {claimed['attempt']}, yours until {until}", *rest)


@click.command()
@mail.narrowing_options
@click.option("--limit", type=int, metavar="N", help="The most to claim. [default: 1]")
@mail.time_option("--ttl", help="How long the claim lasts, as in 90s or 2h. [default: 5m]")
@click.option("--wait", type=float, metavar="SECONDS", help="Wait for an item, up to 50 seconds.")
@click.option("--renew", metavar="ITEM", callback=inputs.not_empty, help="Extend this claim.")
@click.option("--release", metavar="ITEM", callback=inputs.not_empty, help="Give this item back.")
@click.option(
    "--unpark", metavar="ITEM", callback=inputs.not_empty, help="Put back a parked item or message."
)
@inputs.request_id_option
@located("thread")
@pass_frame
def command(
    frame: Frame,
    /,
    ttl: int | None,
    renew: str | None,
    release: str | None,
    unpark: str | None,
    request_id: str | None,
    consumer: str | None,
    **arguments: Any,
) -> None:
    """Take a pending item for a time, so that no other worker gets it.

    Finish it with `msg ack` and the item id shown here. If the claim lapses first, the item goes
    to the next worker.
    """
    if unpark:
        if inputs.given(renew=renew, release=release, ttl=ttl, **arguments):
            raise click.UsageError("--unpark stands alone, with --consumer")
        parked = {"item_id": unpark, "consumer": consumer}
        done = frame.call("inbox.unpark", parked, request_id=request_id)
        frame.show(done, lambda _: ["It is pending again."])
        return
    if not (renew or release):
        arguments |= {"consumer": consumer, "seconds": ttl}
        frame.show(
            frame.call("inbox.claim", arguments, request_id=request_id),
            lambda page: views.page(page | {"has_more": False}, _claimed, "Nothing to claim."),
        )
        return
    if (renew and release) or inputs.given(**arguments):
        raise click.UsageError("--renew and --release each stand alone, with --ttl and --consumer")
    renewal = {"item_id": renew or release, "consumer": consumer, "seconds": 0 if release else ttl}
    frame.show(
        frame.call("inbox.renew", renewal, request_id=request_id),
        lambda claim: [
            "Given back." if release else f"Yours until {views.moment(claim['expires_at'])}."
        ],
    )
