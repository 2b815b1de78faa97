"""Faults for a run that keeps PostgreSQL and the blob folder on a small file system."""

import argparse
import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import aiohttp
import asyncpg

from tests.chaos.faults import Fault
from tests.chaos.stage import Node, Stage

_FULL_SECONDS = 3
_NEXT_LOG_SEGMENT = "select pg_switch_wal(), pg_logical_emit_message(true, 'chaos', '', true)"


def small_disk(name: str) -> Path:
    disk = Path(name)
    if not disk.is_mount() or shutil.disk_usage(disk).total > 1 << 30 or any(disk.iterdir()):
        raise argparse.ArgumentTypeError("it will be filled: give an empty mount of up to 1 GiB")
    return disk


@contextmanager
def _filled(disk: Path) -> Iterator[None]:
    ballast = disk / "ballast"
    try:
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        yield
    finally:
        ballast.unlink()


async def _health(stage: Stage) -> list[int]:
    async with aiohttp.ClientSession() as http:
        return [(await http.get(f"{node.server.url}/-/health")).status for node in stage.nodes]


async def fill_disk(stage: Stage, node: Node) -> str:
    with _filled(stage.data):
        await asyncio.sleep(_FULL_SECONDS)
        while 200 in (statuses := await _health(stage)):
            await asyncio.sleep(0.1)
    await stage.recovered()
    return f"/-/health answered {statuses}"


async def fill_log(stage: Stage, node: Node) -> str:
    """Without room for its write-ahead log PostgreSQL crashes, and cannot recover until it has."""
    connection = await asyncpg.connect(stage.database_url)
    with _filled(stage.data):
        with suppress(asyncpg.PostgresError, asyncpg.InterfaceError, OSError):
            while True:
                await connection.execute(_NEXT_LOG_SEGMENT)
        connection.terminate()
        await asyncio.sleep(_FULL_SECONDS)
        if 200 in (statuses := await _health(stage)):
            raise RuntimeError("/-/health answered 200 on a full disk.")
    await stage.recovered()
    return f"/-/health answered {statuses}"


DISK_FAULTS: dict[str, Fault] = {
    "no room for tables and blobs": fill_disk,
    "no room for the write-ahead log": fill_log,
}
