"""The page of the current tables, from the catalogue of a newly migrated database."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

import asyncpg

from restante.schema.generate.reference import markdown_table
from restante.storage.embedded import embedded_postgres
from restante.storage.postgres.database import SQL
from restante.storage.postgres.migrate import apply_migrations, migration_files

_INTRODUCTION = """\
<!-- `make generate` writes this page from the migrations and their `comment on` statements. -->

# Tables

What PostgreSQL holds once every migration has run. Tables are no interface: any release may change
them, and only the server may write to them. A type that ends in `?` may be null. The
[glossary](../glossary.md) has the words, and [Architecture](../architecture.md) the reasons."""

_TABLES = """
select oid, relname as name, obj_description(oid, 'pg_class') as comment from pg_class
where relnamespace = current_schema()::regnamespace and relkind = 'r' order by relname"""

_COLUMNS = """
select attname as name, format_type(atttypid, atttypmod) as type, attnotnull as required,
       col_description(attrelid, attnum) as comment
from pg_attribute where attrelid = $1 and attnum > 0 and not attisdropped order by attnum"""

_INDEXES = """
select case when indisprimary then 'Primary key' when indisunique then 'Unique' else 'Index' end,
       regexp_replace(pg_get_indexdef(indexrelid, 0, true), '^.* USING (btree )?', '')
from pg_index where indrelid = $1 order by indisprimary desc, indisunique desc, 2"""


async def _section(connection: "asyncpg.Connection[asyncpg.Record]", table: asyncpg.Record) -> str:
    if not table["comment"]:
        raise ValueError(f"Describe {table['name']} with `comment on table` in its migration.")
    rows = [
        (
            f"`{name}`",
            type.replace("timestamp with time zone", "timestamptz") + ("" if required else "?"),
            comment or "",
        )
        for name, type, required, comment in await connection.fetch(_COLUMNS, table["oid"])
    ]
    indexes = await connection.fetch(_INDEXES, table["oid"])
    blocks = [
        f"## `{table['name']}`",
        table["comment"],
        markdown_table(("Column", "Type", "Meaning"), rows),
        "\n".join(f"- {kind}: `{definition}`" for kind, definition in indexes),
    ]
    return "\n\n".join(blocks).rstrip()


async def _describe(url: str) -> str:
    connection = await asyncpg.connect(url)
    try:
        await connection.execute(f"begin; {SQL.prepare_migrations}")
        await apply_migrations(connection, migration_files())
        tables = await connection.fetch(_TABLES)
        contents = ", ".join(f"[`{table['name']}`](#{table['name']})" for table in tables)
        sections = [await _section(connection, table) for table in tables]
    finally:
        await connection.close()
    return "\n\n".join([_INTRODUCTION, contents, *sections]) + "\n"


def page() -> str:
    with TemporaryDirectory() as data, embedded_postgres(Path(data)) as url:
        return asyncio.run(_describe(url))
