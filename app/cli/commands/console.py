import os
import webbrowser

import click

from restante.app.cli import inputs
from restante.app.cli.credentials import ttl_option
from restante.app.cli.frame import Frame, pass_frame


@click.command()
@click.option("--no-open", is_flag=True, help="Only print the address and the code.")
@ttl_option("12h")
@pass_frame
def command(frame: Frame, no_open: bool, ttl: int | None) -> None:
    """Open the web console, and print a code with which to sign in to it."""
    from restante.app.client.tokens import issue

    made = issue(frame.client, "session.offer", inputs.given(ttl_seconds=ttl))
    url = f"{frame.client.server}/_console/"
    if not frame.json:
        frame.note(f"Paste this code at {url}")
    frame.show({"url": url, **made}, lambda made: [made["code"]])
    if not frame.json:
        frame.note("It works once, within five minutes.")
    if not (no_open or frame.json):
        _open(f"{url}#/sign-in")  # or it would take the session of a tab that is open


def _open(url: str) -> None:
    try:
        browser = webbrowser.get()
    except webbrowser.Error:
        return
    # Unless the user chose it, leave out the plain kind: it runs in this terminal, over the code.
    if "BROWSER" in os.environ or type(browser) is not webbrowser.GenericBrowser:
        browser.open(url)
