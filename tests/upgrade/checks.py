"""Three ways to upgrade, each from what the first release wrote as a real server."""

import asyncio
import json
import os
from contextlib import closing
from pathlib import Path

import asyncpg
import pytest

from restante.storage.postgres.migrate import migration_files
from tests.upgrade import stories
from tests.upgrade.agents import Space, lasting
from tests.upgrade.installations import TODAY, Installation
from tests.upgrade.receiver import Receiver

SPACES = ("main", "lab")
# As in the first release: these delivered a secret, or ended the credential that made them.
_REFUSED_REPLAYS = {
    "token_delivery_unavailable": {
        "identity.temporary",
        "identity.token_create",
        "invitation.create",
        "session.offer",
        "session.open",
        "share.create",
        "webhook.subscribe",
    },
    "credential_revoked": {"identity.key_rotate"},
}


def _with_fields_of(earlier, later):
    """`later` without the fields that have been added since."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {key: _with_fields_of(earlier[key], later[key]) for key in later if key in earlier}
    if isinstance(earlier, list) and isinstance(later, list) and len(earlier) == len(later):
        return list(map(_with_fields_of, earlier, later))
    return later


def _check_reads(spaces, subtests):
    for space in spaces:
        space.wait_for_index()
        for asked, earlier in space.answers:
            with subtests.test(f"{asked.operation} {asked.arguments}"):
                assert _with_fields_of(earlier, lasting(asked.again().unwrap())) == earlier


def _check_replays(spaces, subtests):
    for space in spaces:
        for asked, envelope in space.writes:
            with subtests.test(f"replay of {asked.operation} {asked.options}"):
                again = asked.again()
                if again.error:
                    assert asked.operation in _REFUSED_REPLAYS[again.error.code]
                else:  # with its time and its signature
                    assert again.envelope == envelope | {"replayed": True}


def _set_up(installation, receiver):
    run = installation.run
    run("admin", "space", "add", "lab")
    run("admin", "outbound", "allow", receiver.origin)
    (installation.folder / "schema.json").write_text('{"type": "object"}')
    tool = ("echo", f"{receiver.origin}/echo", "--schema", "schema.json", "--idempotent")
    receiver.secrets["/echo"] = run("admin", "tool", "add", *tool)["secret"]
    for name in SPACES:
        run("admin", "tool", "grant", "echo", "*", "--space", name)
    return [Space(installation, name, receiver) for name in SPACES]


def _kill_during_migration(installation):
    """An uncommitted row with the last migration's number holds it up when all its work is done."""
    with installation.database() as url, asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(url))
        last = max(migration_files())
        runner.run(connection.execute(f"begin; insert into migrations values ({last}, '')"))
        blocked = "select from pg_locks where pg_backend_pid() = any(pg_blocking_pids(pid))"
        installation.launch()
        installation.wait_for(lambda: runner.run(connection.fetch(blocked)), "the migration")
        installation.server.kill()
        installation.server.wait()
        runner.run(connection.close())


@pytest.mark.parametrize("way", ["postgres", "folder", "backup"])
def test_upgrade(way, tmp_path, subtests):
    first = Path(os.environ["MSG_TEST_FIRST_RELEASE"])
    url = os.environ["MSG_TEST_DATABASE_URL"] if way == "postgres" else None
    with Receiver() as receiver, closing(Installation(tmp_path, first, url)) as installation:
        installation.start()
        spaces = _set_up(installation, receiver)
        begun = [stories.earlier_restore(spaces[1])] if way == "postgres" else []
        begun += [story(spaces[1]) for story in stories.IN_ONE_SPACE]
        begun += [story(space) for story in stories.IN_EVERY_SPACE for space in spaces]
        for story in begun:
            next(story)
        for space in spaces:
            space.note_answers()

        if way == "backup":
            installation.run("admin", "backup", backup := tmp_path / "backup")
            installation.restore(backup, TODAY)
            tables = json.loads((backup / "manifest.json").read_text())["tables"]
            empty = {name for name, table in tables.items() if not table["rows"]}
            assert empty <= {"fence_offsets", "reservations", "discarded_blobs"}
        else:
            installation.stop()
            installation.msg = TODAY
            _kill_during_migration(installation)
            installation.msg = first
            installation.start()
            _check_reads(spaces, subtests)
            installation.stop()
            installation.msg = TODAY
        receiver.busy = False
        installation.start()

        _check_reads(spaces, subtests)
        _check_replays(spaces, subtests)
        for story in begun:
            with subtests.test(story.__name__):
                next(story, None)
        installation.run("admin", "space", "add", "third")
        installation.run("admin", "verify")
        assert "Traceback" not in installation.log.read_text()
