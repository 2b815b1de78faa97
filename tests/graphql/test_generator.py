"""The generator and the executor, on declarations that use every shape the contract allows."""

import asyncio
import json
import subprocess
import sys
from dataclasses import make_dataclass
from typing import Annotated, Any, Literal

import graphql
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, create_model

from restante.app.graphql import engine as engines
from restante.app.graphql.engine import Engine
from restante.app.graphql.failures import entries
from restante.schema.codec import dump_json
from restante.schema.core import errors
from restante.schema.core.models import (
    Arguments,
    Id,
    Json,
    Long,
    Named,
    NoArguments,
    PageArguments,
    doc,
    record,
)
from restante.schema.core.registry import Link, Operation, validate_arguments
from restante.schema.core.result import Result
from restante.schema.generate.graphql.fields import Context, Stream
from restante.schema.generate.graphql.names import GenerationError
from restante.schema.generate.graphql.schemas import build_schemas


class BranchArguments(Arguments):
    leaf_name: str
    leaf_size: int = 3
    cap: int | None = 7
    sub_branches: "list[BranchArguments] | None" = None
    extra_data: Json | None = None


class PlantArguments(Arguments):
    first_branch: BranchArguments = BranchArguments(leaf_name="stem")
    grid: list[list[Long]] = Field(default_factory=lambda: [[1], [2, 3]])
    packing: list[Literal["tar.gz", "7z", "as_is"]] = Field(default_factory=lambda: ["tar.gz"])
    ratio: float = 0.5
    anything: Any = None
    labels: dict[str, str] = Field(default_factory=lambda: {"snake_key": "x"})
    from_: int | None = Field(None, alias="from")


class WatchArguments(PageArguments):
    wait: float = 0
    from_start: bool = False


@record
class Tree:
    """A recursive record."""

    id: Id = doc("Its id.")
    full_name: str | None = doc("Its name.")
    shape: Literal["round", "very_tall"] = doc("Its shape.")
    grid: list[list[Long | None]] = doc("Rows.")
    ratio: float = doc("A float.")
    anything: Any = doc("Any JSON.")
    twigs: "list[Tree]" = doc("Smaller trees.")
    twin: "Tree | None" = doc("Another.")


@record
class TreePage:
    items: list[Tree] = doc("This page.")
    cursor: str = doc("Continues.")
    has_more: bool = doc("More.")


def tree(id, depth=1):
    twigs = [tree(f"{id}.{n}", depth - 1) for n in range(2)] if depth else []
    return Tree(
        id=id,
        full_name=f"name of {id}" if depth else None,
        shape="very_tall" if depth else "round",
        grid=[[2**40, None], []],
        ratio=1.5,
        anything={"snake_key": [depth]} if depth else None,
        twigs=twigs,
        twin=twigs[0] if twigs else None,
    )


def page(*items, cursor="c"):
    return TreePage(items=list(items), cursor=cursor, has_more=False)


PLANT = Operation("tree.plant", PlantArguments, Tree, "transaction", "Plant.")
SHAKE = Operation("tree.shake_all", NoArguments, Tree, "external", "Shake.")
LIST = Operation("tree.list", WatchArguments, TreePage, "read", "List.")
LINKS = [
    Link(Tree, "parent", NoArguments, Tree, LIST, "Null for every second tree."),
    Link(Tree, "near", PageArguments, list[Tree], LIST, "A list."),
    Link(Tree, "fenced", NoArguments, Tree, LIST, "Always refused."),
]
WATCH = Stream(LIST, "trees", "Watch.", start_arguments=("from_start",))
ENGINE = Engine(build_schemas([PLANT, SHAKE, LIST], LINKS, [WATCH]))
COMMIT = {"committed_at": "now", "receipt": {"key_id": "k", "algorithm": "ed25519", "value": "v"}}


class Forest:
    """Stands in for the Executor: validates like it, records calls, and gives `answers` in turn."""

    def __init__(self, *answers):
        self.answers, self.calls, self.follows = list(answers), [], []

    async def call(self, operation, arguments, *, token, **envelope):
        self.calls.append(arguments)
        self.envelope = envelope
        validate_arguments(operation.arguments, arguments)
        usual = tree("new") if operation.writes else page(tree("a"), tree("b"))
        answer = self.answers.pop(0) if self.answers else usual
        if isinstance(answer, errors.RestanteError):
            return Result.failure(answer)
        return Result({"data": answer, **COMMIT})

    async def follow(self, link, parents, arguments, *, token):
        self.follows.append((link.name, len(parents), arguments))
        assert all(type(parent) is Tree for parent in parents)
        if link.name == "fenced":
            raise errors.CREDENTIAL_CEILING()
        if link.name == "near":
            count = min(arguments.get("limit", 2), 2)
            return [[tree(f"{p.id}~{n}", 0) for n in range(count)] for p in parents]
        return [None if p.id.endswith("1") else tree(f"{p.id}^") for p in parents]


def prepare(query, engine=ENGINE, **variables):
    return engine.prepare({"query": query, "variables": variables}, engine.schemas.all)


async def run(forest, query, **variables):
    try:
        return await prepare(query, **variables).run(Context(forest, "token", "url"))
    except Exception as error:
        return {"errors": entries(error)}


async def plant(given):
    forest = Forest()
    query = 'mutation($i: TreePlantInput) { treePlant(requestId: "r", input: $i) { id } }'
    return await run(forest, query, i=given), forest.calls[0]


@pytest.mark.parametrize(
    "line",
    [
        'firstBranch: BranchInput = { leafName: "stem", leafSize: 3, cap: 7, subBranches: null',
        "subBranches: [BranchInput!]",
        "grid: [[Long!]!] = [[1], [2, 3]]",
        "packing: [TreePlantPacking!] = [TAR_GZ]",
        "enum TreePlantPacking { TAR_GZ _7Z AS_IS }",
        "ratio: Float = 0.5",
        'labels: JSON = { snake_key: "x" }',
        "from: Int",
        "grid: [[Long]!]!",
        "anything: JSON twigs: [Tree!]! twin: Tree",
        "near(limit: Int = 50, cursor: String): [Tree!]",
        "treePlant(requestId: String!, input: TreePlantInput, expectedGenerations",
        "treeShakeAll(requestId: String!, expectedGenerations: [ExpectedGenerationInput!]): TreeSh",
        "trees(limit: Int = 50, cursor: String, fromStart: Boolean = false): TreePage!",
    ],
)
def test_every_shape_has_a_type(line):
    query = graphql.get_introspection_query(descriptions=False)
    seen = graphql.build_client_schema(graphql.graphql_sync(ENGINE.schemas.all, query).data)
    assert line in " ".join(graphql.print_schema(seen).split())


async def test_arguments_arrive_in_wire_form():
    branch = {"leafName": "a", "subBranches": [{"leafName": "b", "extraData": {"camelKey": None}}]}
    given = {"firstBranch": branch, "packing": ["_7Z"], "anything": {"aB": "AS_IS"}, "from": 2}
    answer, arguments = await plant(given)
    assert answer == {"data": {"treePlant": {"id": "new"}}}
    sub_branch = {"leaf_name": "b", "extra_data": {"camelKey": None}}
    assert arguments == {
        "first_branch": {"leaf_name": "a", "sub_branches": [sub_branch]},
        "packing": ["7z"],
        "anything": {"aB": "AS_IS"},
        "from": 2,
    }
    assert type(arguments["packing"][0]) is str


async def test_absent_stays_absent_and_null_is_kept_only_where_it_is_a_value():
    assert (await plant(None))[1] == (await plant({}))[1] == {}
    _, arguments = await plant({"firstBranch": {"leafName": "a", "leafSize": None, "cap": None}})
    assert arguments == {"first_branch": {"leaf_name": "a", "cap": None}}


async def test_json_literals_take_variables_and_expected_generations_become_pairs():
    forest = Forest()
    query = """mutation($n: JSON) { treePlant(requestId: "r", input: {anything: {a_b: [$n, 1.5]}},
        expectedGenerations: [{id: "x", generation: 4294967296}]) { id } }"""
    await run(forest, query, n={"k": True})
    assert forest.calls == [{"anything": {"a_b": [{"k": True}, 1.5]}}]
    assert forest.envelope == {"request_id": "r", "expected_generations": [["x", 2**32]]}


async def test_a_field_path_is_spelt_in_graphql_up_to_the_callers_own_keys():
    inner = {"leafName": "b", "extraData": {"my_key": "\0"}}
    answer, _ = await plant({"firstBranch": {"leafName": "a", "subBranches": [inner]}})
    (error,) = answer["errors"]
    assert error["extensions"]["fieldPath"] == "firstBranch.subBranches.0.extraData.my_key"
    assert error["extensions"]["fieldPath"] in error["message"]


async def test_a_replay_with_plain_data_reads_like_the_first_answer():
    query = 'mutation { treeShakeAll(requestId: "r") { shape twin { id } parent { id } } }'
    plain = json.loads(dump_json(tree("new")))
    first = await run(Forest(), query)
    assert "errors" not in first
    assert await run(Forest(plain), query) == first


def reading(name="x.y", **fields):
    result = fields.pop("result", Tree)
    return Operation(name, create_model("A", __base__=Arguments, **fields), result, "read", "")


@pytest.mark.parametrize(
    ("operations", "complaint"),
    [
        ([reading(a=(int | str, ...))], "x.y.a: int | str has no GraphQL type"),
        ([reading(a=(bytes, ...))], "has no GraphQL type"),
        ([reading(a=(Tree, ...))], "has no GraphQL type"),
        ([reading(a_b=(int, ...), aB=(int, ...))], "aB twice"),
        ([reading(a=(Literal["a-b", "a_b"], ...))], "A_B twice"),
        ([reading("x.y_z"), reading("x_y.z")], "xYZ twice"),
        ([reading(), reading("x.z", result=make_dataclass("Tree", [("a", int)]))], "type Tree is"),
        ([reading(a=(Annotated[Literal["a"], Named("Long")], ...))], "type Long is"),
        ([reading(result=make_dataclass("Empty", []))], "Empty has no field"),
        (
            [
                Operation(
                    "x.y", NoArguments, make_dataclass("R", [("receipt", str)]), "external", ""
                )
            ],
            "receipt twice",
        ),
    ],
)
def test_what_has_no_graphql_form_fails_at_generation(operations, complaint):
    with pytest.raises(GenerationError) as raised:
        build_schemas(operations, [])
    assert complaint in str(raised.value)


async def test_links_load_once_for_each_level_and_argument_set():
    forest = Forest()
    answer = await run(
        forest,
        """{ one: treeList { items { ...F twigs { ...F } } } two: treeList { items { ...F } } }
        fragment F on Tree { near(limit: 1) { parent { id } } more: near(limit: 2) { id } }""",
    )
    assert "errors" not in answer
    assert forest.follows == [
        ("near", 8, {"limit": 1}),
        ("near", 8, {"limit": 2}),
        ("parent", 8, {}),
    ]


async def test_a_bug_is_logged_and_not_shown_and_spares_the_other_fields(caplog):
    broken = tree("secret")
    broken.shape = "secret"
    answer = await run(
        Forest(page(broken)), "{ a: treeList { items { shape } } b: treeList { cursor } }"
    )
    assert answer["data"] == {"a": None, "b": {"cursor": "c"}}
    assert answer["errors"][0]["extensions"]["code"] == "INTERNAL_ERROR"
    assert "secret" not in json.dumps(answer)
    assert "secret" in caplog.text


async def test_an_answer_is_bounded_but_a_later_write_still_shows():
    large = tree("x")
    large.full_name = "x" * 2**20
    forest = Forest()
    forest.follow = lambda *_, **__: asyncio.sleep(0, [[large] * 17])
    query = """mutation { a: treeShakeAll(requestId: "a") { id near { fullName } }
        b: treeShakeAll(requestId: "b") { id } }"""
    answer = await run(forest, query)
    assert answer["data"] == {"a": {"id": "new", "near": None}, "b": {"id": "new"}}
    assert answer["errors"][0]["extensions"]["data"]["limit"] == "max_graphql_answer_characters"


async def test_a_stream_retries_skips_empty_pages_and_reads_only_on_demand():
    busy = errors.SERVER_BUSY(retry_after=0.001)
    forest = Forest(
        page(cursor="1"), busy, page(tree("a"), cursor="2"), errors.CREDENTIAL_REVOKED()
    )
    prepared = prepare("subscription { trees(fromStart: true, limit: 5) { cursor } }")
    answers = prepared.stream(Context(forest, "token", "url"))
    assert await anext(answers) == {"data": {"trees": {"cursor": "2"}}}
    resumed = {"limit": 5, "wait": 50, "cursor": "1"}
    assert forest.calls == [{"limit": 5, "wait": 50, "from_start": True}, resumed, resumed]
    with pytest.raises(errors.RestanteError, match="credential_revoked"):
        await anext(answers)


def test_documents_are_cached_within_a_bound(monkeypatch):
    monkeypatch.setattr(engines, "CACHE_WEIGHT", 200)
    engine = Engine(ENGINE.schemas)
    kept, dropped = (prepare(q, engine).plan for q in ("{ __typename }", "{ a: __typename }"))
    for number in range(10):
        prepare(f"{{ b{number}: __typename }}", engine)
        assert prepare("{ __typename }", engine).plan is kept
    assert prepare("{ a: __typename }", engine).plan is not dropped


LEAVES = ["id", "fullName", "shape", "grid", "ratio", "anything", "__typename", "n: id", "...F"]
BRANCHES = ["twigs", "twin", "t: twin", "parent", "near(limit: $n)", "fenced", "... on Tree", "..."]
DIRECTIVES = st.sampled_from(["", "", "@skip(if: $flag)", "@include(if: $flag)", "@skip(if: true)"])


def selections(depth):
    choices = st.builds("{} {}".format, st.sampled_from(LEAVES), DIRECTIVES)
    if depth:
        branch = st.sampled_from(BRANCHES)
        choices |= st.builds("{} {} {{ {} }}".format, branch, DIRECTIVES, selections(depth - 1))
    return st.lists(choices, min_size=1, max_size=3).map(" ".join)


ROOTS = [
    "query($flag: Boolean!, $n: Int) { __typename treeList(limit: 2) { items { %s } cursor } }",
    'mutation($flag: Boolean!, $n: Int) { treeShakeAll(requestId: "r") { receipt { algorithm } '
    "replayed twin { %s } } }",
]


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(ROOTS), selections(3))
async def test_answers_equal_those_of_the_stock_executor(root, selection):
    query = root % f"{selection} ...F z: near(limit: $n) @skip(if: $flag) {{ id }}"
    query += " fragment F on Tree { shape twin { ratio } }"
    for variables in ({"flag": True, "n": 1}, {"flag": False, "n": 2}):
        ours = await run(Forest(), query, **variables)
        context = Context(Forest(), "token", "url")
        stock = await graphql.graphql(
            ENGINE.schemas.all, query, context_value=context, variable_values=variables
        )
        assert json.dumps(ours["data"]) == json.dumps(stock.data)
        expected = [error.formatted for error in stock.errors or ()]
        assert places(ours.get("errors", ())) == places(expected)


def places(problems):
    return sorted(json.dumps([each["path"], each["locations"]]) for each in problems)


def test_the_routes_and_the_limits_load_without_strawberry():
    program = (
        "import sys, restante.app.http.graphql, restante.schema.core.registry as r;"
        "r.REGISTRY.operations(); from restante.schema.core.limits import LIMITS;"
        "assert 'max_graphql_cost' in LIMITS and not {'strawberry', 'graphql'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
