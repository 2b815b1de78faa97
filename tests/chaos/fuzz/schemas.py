"""schemathesis on the OpenAPI document and on the GraphQL schema, as the server gives them."""

import itertools
import json
import random
import re
import time
import traceback
from collections import Counter
from collections.abc import Callable
from typing import Any

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings, strategies
from hypothesis.errors import Unsatisfiable
from jsonschema_rs import Draft202012Validator

from tests.bench.lab import fresh_id
from tests.chaos.fuzz.world import CALLS_OUT, World

_EXAMPLES = 3  # of one operation, before the next has its turn
_VARIANTS = 8  # of each example, with real values: generating takes far longer than sending
_TEXT_ARGUMENT = re.compile(r'(\w+): "(?:[^"\\]|\\.)*"')
# What a generator that follows the schema never sends, or hardly ever.
_ODD: list[Any] = [
    *("\0", "a\0b", "\ud800", "", " ", "x" * 3000, "é" * 200, "%", "'", "\\", "/", "..", "@", "²"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9" * 30, "0", "-1"),
    *(2**31, 2**53 - 1, 2**63, -1, 0, 1e308, None, [], {}, {"\0": "\ud800"}, ["\0"], [[]]),
]


def _realistic(world: World, value: Any, name: str = "") -> Any:
    """Made-up ids all end in `not_found`, so most give way to real ones."""
    dice = random.random()
    if name and dice < 0.08:
        return random.choice(_ODD)
    if name in world.plausible and dice < 0.9:
        return random.choice(world.plausible[name])
    if isinstance(value, dict):
        return {key: _realistic(world, each, key) for key, each in value.items()}
    return [_realistic(world, each) for each in value] if isinstance(value, list) else value


def _explore(schema: Any, seconds: float, send: Callable[[Any], str]) -> int:
    """Operations take turns until the time is up. Gives how many of them failed."""
    operations = [each.ok() for each in schema.get_all_operations()]
    operations = [each for each in operations if CALLS_OUT not in each.label.lower()]
    random.shuffle(operations)
    deadline, outcomes, failed, tried = time.monotonic() + seconds, Counter[str](), set(), set()
    for operation in itertools.cycle(operations):
        if time.monotonic() > deadline:
            break

        def attempt(case: Any) -> None:
            label = case.operation.label
            tried.add(label)
            try:
                outcomes[send(case)] += 1
            except AssertionError:
                if label not in failed:
                    traceback.print_exc(limit=0)
                failed.add(label)

        options = settings(
            max_examples=_EXAMPLES,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        try:
            cases: strategies.SearchStrategy[Any] = operation.as_strategy()
            options(given(cases)(attempt))()
        except Unsatisfiable:
            outcomes["not generated"] += 1
    print(f"{outcomes.total():,} cases on {len(tried)} of {len(operations)} operations:")
    print(dict(outcomes.most_common()))
    return len(failed)


def openapi(world: World, seconds: float) -> int:
    document = json.loads(world.fetch("GET", "/-/openapi.json")[1])
    validators: dict[str, Any] = {}

    def send(case: Any) -> str:
        bodies = [case.body]
        if isinstance(case.body, dict):  # a made-up packet ends at its digest
            arguments = case.body.get("arguments", {})
            bodies += [
                {"request_id": fresh_id(), "arguments": _realistic(world, arguments)}
                for _ in range(_VARIANTS)
            ]
        for body in bodies:
            status, answer = world.fetch("POST", case.path, body)
            if status == 200 and case.path not in validators:
                success = document["paths"][case.path]["post"]["responses"]["200"]["content"]
                whole = success["application/json"]["schema"] | {
                    "components": document["components"]
                }
                validators[case.path] = Draft202012Validator(whole)
            if status == 200:
                faults = list(validators[case.path].iter_errors(json.loads(answer)))
                assert not faults, f"{case.path} answered against its schema: {faults[0].message}"
        return str(status)

    return _explore(schemathesis.openapi.from_dict(document), seconds, send)


def graphql(world: World, seconds: float) -> int:
    sdl = world.fetch("GET", "/-/schema.graphql")[1].decode()
    real = [value for values in world.plausible.values() for value in values]
    texts = strategies.sampled_from([v for v in real + _ODD if isinstance(v, str)])
    nodes = schemathesis.graphql.nodes
    for name in re.findall(r"^scalar (\w+)", sdl, re.MULTILINE):
        numbers = strategies.integers().map(nodes.Int)
        schemathesis.graphql.scalar(name, numbers if name == "Long" else texts.map(nodes.String))

    def real_value(found: re.Match[str]) -> str:
        name = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", found[1])
        value = fresh_id() if name == "request_id" else _realistic(world, None, name)
        return f"{found[1]}: {json.dumps(value)}" if isinstance(value, str) else found[0]

    def send(case: Any) -> str:
        variants = (_TEXT_ARGUMENT.sub(real_value, case.body) for _ in range(_VARIANTS))
        for query in (case.body, *variants):
            answer = json.loads(world.fetch("POST", "/-/graphql/all", {"query": query})[1])
        return str(answer["errors"][0]["extensions"]["code"]) if "errors" in answer else "data"

    return _explore(schemathesis.graphql.from_file(sdl), seconds, send)
