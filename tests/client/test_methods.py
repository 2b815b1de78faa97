"""The generator of typed methods, on declarations that are harder than today's."""

import inspect
import subprocess
import sys
from typing import Literal

from pydantic import Field

from restante import Client
from restante.app.client.protocol import outline_of
from restante.schema.core.models import Arguments, Ref
from restante.schema.core.registry import REGISTRY, Operation
from restante.schema.generate.client_methods import source


class Node(Arguments):
    label: Literal["a b", 'quote"', 3]
    children: list["Node"] = Field(default_factory=list)


class Span(Arguments):
    start: int = Field(alias="from")
    pair: tuple[str, int] | None = None


class TreeArguments(Arguments):
    root: Node = Field(description='Ends in a quote and holds \\ and """ ' + "words " * 40 + '"')
    spans: dict[str, list[Span]] | None = None
    origin: str = Field("here", alias="from")
    request_id: str | None = None
    mode: Literal[tuple(f"choice_number_{n}" for n in range(12))] = "choice_number_0"


PLANT = Operation("tree.plant", TreeArguments, Ref, "transaction", 'Plant a "tree"', version=2)


def tool(*words):
    return subprocess.run([sys.executable, "-m", *map(str, words)], capture_output=True, text=True)


def test_every_listed_operation_has_its_method():
    for operation in REGISTRY.catalogue():
        method = getattr(Client, operation.name.replace(".", "_"))
        assert ("expected_generations" in inspect.signature(method).parameters) == operation.writes


def test_the_client_knows_each_version_as_it_is_declared():
    for operation in REGISTRY.network_operations():
        assert outline_of(operation.versioned_name) == operation.outline


def test_hard_declarations_give_clean_code(tmp_path):
    text = source([PLANT])
    assert '@_operation("tree.plant@2")' in text
    module = {}
    exec(text, module)
    assert list(inspect.signature(module["Methods"].tree_plant).parameters) == [
        *("self", "root", "spans", "from_", "request_id_", "mode"),
        *("request_id", "expected_generations"),
    ]
    (path := tmp_path / "generated.py").write_text(text)
    for words in (["check"], ["format", "--check"]):
        ruff = tool("ruff", *words, "--config", "pyproject.toml", path)
        assert ruff.returncode == 0, ruff.stdout
