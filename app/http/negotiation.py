"""Which of a resource's two forms `Accept` asks for."""

import re

from aiohttp import web

from restante.schema.operations.browse.urls import NOT_ACCEPTABLE

_WEIGHT = re.compile(r";\s*q=([01](?:\.[0-9]{0,3})?)")
# Most specific first. Markdown is also the answer for those who ask for plain text or a page.
_MARKDOWN = ("text/markdown", "text/plain", "text/html", "text/*", "*/*")
_JSON = ("application/json", "application/*", "*/*")


def wants_json(request: web.Request) -> bool:
    """Whether JSON is preferred to Markdown."""
    weights = {}
    for choice in ",".join(request.headers.getall("Accept", ())).lower().split(","):
        if media_type := choice.partition(";")[0].strip():
            weight = _WEIGHT.search(choice)
            weights[media_type] = float(weight[1]) if weight else 1.0

    def rank(names: tuple[str, ...]) -> tuple[float, bool]:
        return next(((weights[n], "*" not in n) for n in names if n in weights), (0, False))

    markdown, json = rank(_MARKDOWN), rank(_JSON)
    if weights and not (markdown[0] or json[0]):
        raise NOT_ACCEPTABLE()
    return json > markdown
