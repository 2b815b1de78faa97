"""A plan made while a table is tiny is kept as it grows, so none may read a big table whole."""

import json
import re
from pathlib import Path

import pytest

from restante.storage.postgres import sql

GROWING = {
    *("resources", "revisions", "feed", "deliveries", "requests", "claims"),
    *("memory_versions", "memory_paths", "memory_revisions", "search_documents"),
}
QUERIES = Path(sql.__file__).parents[1] / "queries"
FILES = {path.relative_to(QUERIES).with_suffix("").as_posix() for path in QUERIES.rglob("*.sql")}
# An operator's commands, and the session's set-up.
FILES -= {"admin/backup", "admin/purge", "postgres/sessions"}
# In a function, since a client must otherwise give a value for each parameter.
EXPLAIN = """create function explained(statement text, out plan text) language plpgsql as $$
    begin execute 'explain (generic_plan, format json) ' || statement into plan; end $$"""
# Templates and their parts cannot be planned as they stand.
WHOLE = re.compile(r"(--.*\n)*(select|with|insert|update|delete)\b(?!(.|\n)*\{\w)")


def whole_reads(node, table=None):
    table = node.get("Relation Name", table)
    unbounded = "Index Name" in node and "Index Cond" not in node
    if table in GROWING and (unbounded or node["Node Type"] == "Seq Scan"):
        yield table
    for child in node.get("Plans", ()):
        yield from whole_reads(child, table)


@pytest.fixture
async def tables_read_whole(new_server):
    database = (await new_server()).executor.services.database
    await database.fetch(EXPLAIN)

    async def tables(statement):
        [(plan,)] = await database.fetch("select explained($1)", statement)
        return list(whole_reads(json.loads(plan)[0]["Plan"]))

    return tables


async def test_every_statement_finds_its_rows_by_a_key(tables_read_whole):
    assert await tables_read_whole("select * from feed where actor = $1") == ["feed"]
    found = {
        f"{file}.{name}": await tables_read_whole(statement)
        for file in FILES
        for name, statement in vars(sql.Queries(file)).items()
        if WHOLE.match(statement) and (file, name) != ("topics/posts", "shown")
    }
    assert len(found) > 200
    assert {name: tables for name, tables in found.items() if tables} == {}
