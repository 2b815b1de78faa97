import click

from restante.app.cli import sizes, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import table


def _lease(lease: views.Data) -> str:
    return f"{lease['id']} until {views.moment(lease['expires_at'])}: {' '.join(lease['patterns'])}"


@click.command()
@pass_frame
def command(frame: Frame) -> None:
    """Show who you are, what you may do and what awaits you."""

    def lines(me: views.Data) -> list[str]:
        rows = [
            ("server", frame.client.server),
            ("subject", me["subject"]),
            ("credential", me["credential_id"]),
            ("expires", views.moment(me["expires_at"]) if me["expires_at"] else "never"),
            ("ceiling", views.bounds(me["ceiling"], "none")),
            ("paused", "an owner has stopped your writes" if me["paused"] else ""),
            ("quota", sizes.fullness(me["quota"]) if me["quota"] else ""),
            ("consumers", ", ".join(me["consumers"])),
            ("pending", "" if me["pending"] is None else str(me["pending"])),
            ("peers", ", ".join(f"@{handle}" for handle in me["peers"])),
            ("memory", ", ".join(me["collections"])),
            *(("task", f"{t['claim']} {t['state']}: {t['title']}") for t in me["tasks"]),
            *(("claim", f"{held['item_id']} of {held['consumer']}") for held in me["claims"]),
            *(("lease", _lease(lease)) for lease in me["leases"]),
            *(("grant", f"{grant['access']} {grant['resource']}") for grant in me["grants"]),
            ("cut short", ", ".join(me["shortened"])),
        ]
        shown = table((f"  {label}", value) for label, value in rows if value)
        return [f"@{me['handle']}, {me['role']} of /{me['space']}", *shown]

    frame.show(frame.call("identity.whoami"), lines)
