"""What lets Citus keep a space on one worker, and a plan made on tiny tables stay quick."""

import json
import re

import pytest

from restante.storage.postgres.citus import SERVER_WIDE
from restante.storage.postgres.sql import QUERIES, Queries, number_space
from tests.support.agents import Space
from tests.support.citus import WORKERS

pytestmark = pytest.mark.skipif(bool(WORKERS), reason="Citus has its own plans and catalogue.")

GROWING = {
    *("resources", "revisions", "feed", "deliveries", "requests", "claims", "credentials"),
    *("memory_versions", "memory_paths", "memory_revisions", "search_entries", "search_vectors"),
    *("extents", "tasks", "task_offers", "message_terms"),
    *("broadcasts", "listeners", "spent_requests"),
}
# They find the space of a request that has none yet, or work for the background, or serve Root.
ACROSS_SPACES = {
    "access/subjects": {
        *("principal_by_token", "principal_by_id", "credential_by_hash", "credential_by_recovery"),
        "lapsed_temporaries",
    },
    "access/tree": {"spaces_of", "space_holding"},
    "admin/backup": {"blobs", "unreferenced", "has_content", "doubt_jobs"},
    "admin/lag": {"consumers", "search"},
    "admin/purge": {"space_of_job"},
    "admin/scrub": {"spaces"},
    "admin/space": {"uncounted"},
    "blobs/owner": {"some_blobs", "has_blobs_in_flight", "knows_any", "referenced", "discarded"},
    "engine/commit": {"heads", "writable", "commit_unlocked"},
    "engine/history": {"newest_item"},
    "engine/ledger": {"ids", "entries", "space_with_root", "live"},
    "engine/sweeping": {"spaces", "due"},
    "engine/staging": {"expired_reservations", "due_blobs"},
    "files/transfers": {"to_sweep"},
    "git/repositories": {"packs_in_use"},
    "mail/terms": {"spaces_due"},
    "outbound/tools": {"grantees"},
    "outbound/webhooks": {"watched"},
    "outbound/work_queue": {"lanes_due"},
    "quotas/counters": {"spaces_due"},
    "trash/removal": {"spaces_due"},
    "tasks/tasks": {"due_spaces"},
    "search/index": {"spaces_behind", "spaces_with_unread", "written"},
    "search/vectors": {"spaces"},
}
# An operator's commands are rare, and may read a whole space.
MAY_SCAN = {"admin/scrub", "quotas/usage", "admin/backup", "admin/purge", "blobs/owner"}
# In a function, since a client must otherwise give a value for each parameter.
EXPLAIN = """create function explained(statement text, out plan text) language plpgsql as $$
    begin execute 'explain (generic_plan, format json) ' || statement into plan; end $$"""
WHOLE = re.compile(r"(--.*\n)*\(?(select|with|insert|update|delete)\b(?!(.|\n)*\{\w)")
CONDITIONS = ("Index Cond", "Recheck Cond", "Filter")


def statements():
    """Templates are planned as their modules fill them in."""
    from restante.resolvers.browse.listing import list_statement
    from restante.resolvers.changes import activity
    from restante.resolvers.mail import inbox_read, inbox_view, message
    from restante.resolvers.tasks import board
    from restante.resolvers.topics import post_read

    files = {str(file.relative_to(QUERIES).with_suffix("")) for file in QUERIES.glob("*/*.sql")}
    for file in sorted(files - {"postgres/sessions", "postgres/citus"}):
        for name, statement in vars(Queries(file)).items():
            if WHOLE.match(statement) and (file, name) not in {
                ("topics/posts", "shown"),
                ("changes/activity", "own_messages"),
            }:
                yield file, name, statement
    orders = ("children_by_time", "children_by_name", "children_by_id", "replies_by_time")
    for name in (*orders, "space_by_time"):
        yield "filled", name, list_statement(name, "asc", "v.author")
    filled = [*inbox_view._PAGES.values(), *activity._PAGES.values(), message._ONWARD]
    filled += [activity._ALL_THREADS, activity._OWN_THREADS, post_read._PAGE]
    filled += [*inbox_view._PAGES_AMONG.values(), inbox_read._COUNT, inbox_read._COUNT_AMONG]
    for statement in [*filled, post_read._AT_REVISIONS, board._ONWARD, board._BACKWARD]:
        yield "filled", statement[:60], statement


def scans(node):
    """Each read of a table: its name, the index's condition, and all conditions."""
    if node["Node Type"] != "ModifyTable" and node.get("Relation Name", "pg_")[:3] != "pg_":
        found = node.get("Index Cond") or node.get("Recheck Cond") or node.get("TID Cond") or ""
        yield node["Relation Name"], found, " ".join(node.get(name, "") for name in CONDITIONS)
    for child in node.get("Plans", ()):
        yield from scans(child)


def faults(plan, space, may_scan):
    for table, key, conditions in scans(plan):
        column = "id" if table == "spaces" else "space"
        if space and table not in SERVER_WIDE and f"{column} = {space})" not in conditions:
            yield f"{table} lacks its space"
        if table in GROWING and not may_scan and re.fullmatch(r"(\(space = [^ ]+\))?", key):
            yield f"{table} is read whole"


@pytest.fixture(params=["empty", "analyzed when tiny"])
async def faults_of(request, new_server):
    server = await new_server()
    database = server.executor.services.database
    if request.param != "empty":
        for _ in range(3):
            space = await Space.add(server)
            await (await space.agent("alice")).send(await space.agent("bob"), "Hello")
        await database.fetch("analyze")
    await database.fetch(EXPLAIN)

    async def faults_of(statement, *, across_spaces=False, may_scan=False):
        code = re.sub("--.*", "", statement)
        place = max(map(int, re.findall(r"\$(\d+)", code)), default=0) + 1
        [(plan,)] = await database.fetch("select explained($1)", number_space(code, place) or code)
        space = None if across_spaces else f"${place}"
        return sorted(set(faults(json.loads(plan)[0]["Plan"], space, may_scan)))

    return faults_of


async def test_every_statement_names_its_space_and_finds_its_rows_by_a_key(faults_of):
    whole = "select * from feed where space = $space and actor = $1"
    assert await faults_of(whole) == ["feed is read whole"]
    assert await faults_of("select from extents where key = $1") == ["extents lacks its space"]
    found = {
        f"{file}.{name}": await faults_of(
            statement, across_spaces=name in ACROSS_SPACES.get(file, ()), may_scan=file in MAY_SCAN
        )
        for file, name, statement in statements()
    }
    assert len(found) > 250
    report = "\n".join(f"{name}: {each}" for name, each in found.items() if each)
    assert not report, report


async def test_every_key_of_a_spaces_table_starts_with_the_space(server):
    rows = await server.executor.services.database.fetch(
        """select t.relname, a.attname from pg_class t
        left join pg_index i on i.indrelid = t.oid and i.indisunique
        left join pg_attribute a on a.attrelid = t.oid and a.attnum = i.indkey[0]
        where t.relkind = 'r' and t.relnamespace = current_schema()::regnamespace"""
    )
    others = {table for table, first in rows if first != ("id" if table == "spaces" else "space")}
    assert others == set(SERVER_WIDE)
    assert len({table for table, _ in rows}) > 50


async def test_nothing_runs_unseen_beside_a_statement(server):
    """On Citus a trigger or an SQL function that read a table would run on the wrong side."""
    database = server.executor.services.database
    assert not await database.fetch("select tgname from pg_trigger where not tgisinternal")
    functions = await database.fetch(
        """select proname from pg_proc p where pronamespace = current_schema()::regnamespace
        and provolatile <> 'i'
        and not exists (select from pg_depend where objid = p.oid and deptype = 'e')"""
    )
    assert [name for (name,) in functions] == ["lock_space"]
