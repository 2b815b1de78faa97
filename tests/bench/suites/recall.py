"""How often `search.query` shows the evidence for a question, and what that costs.

The texts are other people's, so they are given as folders: docs/guides/ranking.md says which.
"""

import asyncio
import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean, median
from typing import Any

import aiohttp

from restante.resolvers.search.models.sources import DEFAULT_EMBEDDER
from tests.bench.lab import Agent, Lab, Server, fresh_id

FOLDERS = ("locomo", "npm_docs")

_HITS = 10
_SHOWN = 6000  # characters of the hits' snippets that an agent is taken to read
_NONSENSE = [
    "xqzvbn", "flibber jabberwock snorkle", "zzzz 9f8e7d6c", "lorem ipsum dolor sit amet",
    "what is the boiling point of tungsten?", "who won the battle of Agincourt?",
    "what is the capital of Mongolia?", "how do black holes evaporate?",
    "who painted the ceiling of the Sistine Chapel?", "how long do tortoises hibernate?",
    "what is the speed of sound in helium?", "when is my dentist appointment?",
    "why does sourdough need a starter?", "which river flows through Budapest?",
    "what is the interest rate on our mortgage?", "how do I tune a harpsichord?",
]  # fmt: skip

Hits = list[dict[str, Any]]


@dataclass
class Corpus:
    texts: dict[str, str]
    questions: list[tuple[str, list[str]]]  # each with its evidence
    holds: Callable[[Hits, str], bool]


def _has_item(hits: Hits, name: str) -> bool:
    return any(hit["path"].endswith(f"/{name}") for hit in hits)


def _shows(hits: Hits, text: str) -> bool:
    shown = "\n".join(hit["snippet"] for hit in hits)[:_SHOWN]
    return " ".join(text.split()) in " ".join(shown.split())


def _opaque(key: object) -> str:
    return f"{hashlib.sha256(str(key).encode()).hexdigest()[:12]}.md"


def _notes(conversation: dict[str, Any]) -> Corpus:
    turns = conversation["turns"]
    texts = {_opaque(t["id"]): f"{t['speaker']} ({t['date']}): {t['text']}" for t in turns}
    asked = [(q["question"], list(map(_opaque, q["evidence"]))) for q in conversation["questions"]]
    return Corpus(dict(sorted(texts.items())), asked, _has_item)


def _journal(conversation: dict[str, Any]) -> Corpus:
    texts = {
        _opaque(session): "\n\n".join([f"# {date}", *(f"{t['speaker']}: {t['text']}" for t in day)])
        for (session, date), day in groupby(
            conversation["turns"], lambda turn: (turn["session"], turn["date"])
        )
    }
    said = {turn["id"]: turn["text"] for turn in conversation["turns"]}
    asked = [(q["question"], [said[id] for id in q["evidence"]]) for q in conversation["questions"]]
    return Corpus(texts, asked, _shows)


def _manual(folder: Path) -> Corpus:
    texts = {f.relative_to(folder).as_posix(): f.read_text("utf-8") for f in folder.rglob("*.md")}
    lines = (Path(__file__).parents[1] / "npm_questions.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return Corpus(texts, [(question, evidence) for question, *evidence in rows], _shows)


class Asker:
    """Asks one server over HTTP, and counts the CPU time of it and of its PostgreSQL sessions."""

    def __init__(self, lab: Lab, server: Server, http: aiohttp.ClientSession) -> None:
        self._lab, self.server, self._http = lab, server, http
        self.question_seconds: list[float] = []
        self.indexing_seconds = 0.0
        self.indexed = 0
        self.nonsense_hits: list[bool] = []

    async def call(self, agent: Agent, operation: str, **arguments: Any) -> Any:
        url = f"{self.server.url}/-/p/{operation}"
        body = {"request_id": fresh_id(), "arguments": arguments}
        async with self._http.post(url, json=body, headers=agent.headers) as answer:
            envelope = await answer.json()
        if envelope["status"] != "ok":
            raise RuntimeError(envelope["error"])
        return envelope["data"]

    async def models_loaded(self) -> None:
        agent = await self.server.agent("waiting")
        while notice := (await self.call(agent, "search.query", terms="ready")).get("notice"):
            if "cannot" in notice:
                raise RuntimeError(notice)
            await asyncio.sleep(0.5)

    async def _stored(self, corpus: Corpus) -> Agent:
        space = f"s{fresh_id()[:8]}"
        await self.server.root("root.space_add", name=space)
        agent = await self.server.agent("reader", space)
        await self.call(agent, "memory.create", name="notes")
        items = [{"path": path, "text": text} for path, text in corpus.texts.items()]
        spent = self.server.cpu_meter()
        publishing = {"collection": "notes", "expected_revision": 0, "mode": "snapshot"}
        await self.call(agent, "memory.publish", items=items, **publishing)
        # This question costs little, since it leaves nothing to rerank.
        while (await self.call(agent, "search.query", terms="on 1 May 1901"))["index_behind"]:
            await asyncio.sleep(0.5)
        self.indexing_seconds += spent()
        self.indexed += len(items)
        return agent

    async def recalls(self, corpus: Corpus) -> list[float]:
        """For each question, the share of its evidence that the hits hold."""
        agent, shares = await self._stored(corpus), []
        for question, evidence in corpus.questions[:: 20 if self._lab.quick else 1]:
            spent = self.server.cpu_meter()
            hits = (await self.call(agent, "search.query", terms=question, limit=_HITS))["items"]
            self.question_seconds.append(spent())
            shares.append(fmean(corpus.holds(hits, one) for one in evidence))
        for question in _NONSENSE:
            hits = (await self.call(agent, "search.query", terms=question))["items"]
            self.nonsense_hits.append(bool(hits))
        return shares


async def _measure(
    lab: Lab, model: str, layouts: dict[str, list[Corpus]], targets: dict[str, float]
) -> None:
    server = await lab.server(MSG_EMBEDDING_MODEL=model)
    how = "words alone" if model == "none" else "with models"
    async with aiohttp.ClientSession() as http:
        if model != "none":
            await Asker(lab, server, http).models_loaded()
        nonsense_hits = []
        for layout, corpora in layouts.items():
            asker = Asker(lab, server, http)
            shares = [share for corpus in corpora for share in await asker.recalls(corpus)]
            case = f"{layout}, {how}"
            lab.report(f"{case}: recall", fmean(shares), "", at_least=targets.get(layout))
            seconds = median(asker.question_seconds)
            lab.report(f"{case}: CPU a question, p50", seconds, "s", at_most=0.4)
            if layout == "Notes":
                rate = asker.indexed / asker.indexing_seconds
                lab.report(f"{case}: indexed a CPU second", rate, "notes", at_least=200)
            nonsense_hits += asker.nonsense_hits
    lab.report(f"Unanswerable questions with hits, {how}", 100 * fmean(nonsense_hits), "%")
    lab.report(f"Peak memory, {how}", server.memory_mib("VmHWM"), "MiB", at_most=400)


async def run(lab: Lab, locomo: Path | None, npm_docs: Path | None) -> None:
    layouts = {}
    if locomo:
        conversations = [json.loads(f.read_bytes()) for f in sorted(locomo.glob("*.json"))]
        layouts["Notes"] = list(map(_notes, conversations))
        layouts["Journal"] = list(map(_journal, conversations))
    if npm_docs:
        layouts["Manual"] = [_manual(npm_docs)]
    if not layouts or not all(corpora and corpora[0].texts for corpora in layouts.values()):
        print("Skipped: give --locomo a folder of .json files, or --npm-docs one of .md files.")
        return
    await _measure(lab, "none", layouts, {"Notes": 0.58})
    model = os.environ.get("MSG_EMBEDDING_MODEL") or DEFAULT_EMBEDDER
    await _measure(lab, model, layouts, {"Notes": 0.73, "Journal": 0.85})
