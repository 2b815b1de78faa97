from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli import inputs, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.names import locate
from restante.app.cli.terminal import inert, quote

_EXACT_ONLY = ("exact", "not_terms", "state", "order", "suggest")
_REASONS = {
    "not_text": "it is not UTF-8 text, so only its name is searched",
    "too_long": "it is long, so only its start is searched",
    "failed": "indexing it failed; the server's log says why",
}


def _hit(hit: views.Data) -> Iterator[str]:
    dated = f", dated {hit['dated_at'][:10]}" if hit.get("dated_at") else ""
    yield f"{hit['type']} by @{hit['author']['handle']}, {views.moment(hit['modified_at'])}{dated}"
    yield from quote(hit["path"], "path")
    if hit["type"] == "file" or hit.get("title"):
        yield from quote(hit.get("title") or hit["name"], "title")
    if hit.get("section"):
        yield from quote(hit["section"], "section")
    if hit.get("snippet"):
        yield from quote(hit["snippet"])


def _remarks(page: views.Data) -> Iterator[str]:
    if page.get("suggestions"):
        yield f"Did you mean: {', '.join(page['suggestions'])}?"
    if page.get("cut_short"):
        yield "Only the newer matches were ranked. Add words, or page on to older ones."
    if page["index_behind"]:
        yield "The newest changes are still being indexed."
    if page.get("notice"):
        yield page["notice"]
    for item in page.get("not_indexed") or ():
        yield f"{inert(item['path'])}: {_REASONS[item['reason']]}."


@click.command(cls=inputs.TextCommand)
@click.argument("words", nargs=-1)
@click.option("--in", "scope", metavar="PATH", help="Only in this topic, home or collection.")
@click.option("--all", "mode", flag_value="all", default=None, help="All that has every word.")
@click.option("--any", "mode", flag_value="any", default=None, help="All that has one of them.")
@click.option("--type", type=click.Choice(["message", "post", "memory", "file", "task"]))
@click.option("--author", metavar="HANDLE", help="Only by this subject.")
@click.option("--tag", help="Only with this tag, of a post or in front matter.")
@click.option("--since", "after", metavar="DATE", help="Dated or changed at or after this.")
@click.option("--until", "before", metavar="DATE", help="Dated or changed before this.")
@click.option("--exact", metavar="TEXT", help="Whole words and their punctuation, as typed.")
@click.option("--not", "not_terms", metavar="WORDS", help="Leave out what has any of these.")
@click.option("--archived", "state", flag_value="all", default=None, help="Archived posts too.")
@click.option("--order", type=click.Choice(["relevance", "updated", "created", "name"]))
@click.option("--suggest", is_flag=True, default=None, help="Complete or correct the last word.")
@click.option("--limit", type=int, metavar="N", help="The most to show. [default: 10]")
@click.option("--cursor", help="Continue after the page that gave this cursor.")
@pass_frame
def command(frame: Frame, /, words: tuple[str, ...], scope: str | None, **arguments: Any) -> None:
    """Ask a question of the memory, mail, posts, tasks and files that you may read.

    With --exact, --not, --archived, --order or --suggest, or without words, it lists the whole
    items that have every word, 50 to a page.

    \b
      msg search when does my passport expire
      msg search getUserName --all --in @alice/memory
    """
    terms = " ".join(word.removeprefix("\0") for word in words) or None
    arguments |= {"terms": terms, "scope": scope and locate(frame, scope)}
    if terms and not any(arguments[name] for name in _EXACT_ONLY):
        page = frame.call("search.query", arguments)
    else:
        arguments |= {f"updated_{bound}": arguments.pop(bound) for bound in ("after", "before")}
        page = frame.call("discovery.lexical_search@5", arguments)
    frame.show(page, lambda page: views.page(page, _hit, "Nothing found."))
    for remark in () if frame.json else _remarks(page):
        frame.note(remark)
