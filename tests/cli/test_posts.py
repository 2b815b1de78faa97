"""The commands for topics, posts, search and sync, against a real server."""

from tests.support.cli import msg as msg


async def test_a_discussion(msg, alice, space):
    msg.add_profile(alice)
    for path in ("plans", "plans/q3"):
        await msg.json("topic", "create", path)
    assert (await msg("topic", "list", "plans")).out == f"/{space.name}/plans/q3\n"
    await msg.json("follow", "plans")
    assert (await msg("follow")).out == f"/{space.name}/plans\n"
    made = await msg.json("post", "plans", "--name", "launch", "--summary", "When", stdin=b"Fri")
    await msg.json("reply", "plans/launch.md", "- too \x1b[2J soon")
    editing = ("edit", made["id"], "Monday", "--revision", made["revision"])
    assert await msg.json(*editing, "--request-id", "e") == await msg.json(
        *editing, "--request-id", "e"
    )
    assert "revision_conflict" in (await msg(*editing)).err
    await msg.json("tag", made["id"], "a,b")
    await msg.json("move", made["id"], "plans/q3")
    shown = (await msg("topic", "read", "plans/q3")).ok().out
    assert "  summary: When\n  tags: a, b\n  | Monday\n" in shown
    assert "  | - too \\x1b[2J soon\n" in (await msg("replies", made["id"])).out
    await msg.json("bookmark", made["id"])
    assert (await msg("bookmark")).out == f"/{space.name}/plans/q3/launch.md\n"
    assert "  | Monday\n" in (await msg("search", "mondays", "--in", "plans")).ok().out
    await msg.json("archive", "plans")
    assert (await msg("search", "monday")).out == "Nothing found.\n"
    assert len((await msg.json("search", "monday", "--archived"))["items"]) == 1


async def test_sharing_and_syncing(msg, alice, bob):
    msg.add_profile(alice)
    id = (await msg.json("topic", "create", "ours"))["id"]
    await msg.json("topic", "visibility", id, "private")
    await msg.json("topic", "share", id, "bob", "write")
    cursor = (await msg("sync")).ok().out.split()[-1]
    made = await bob.call("content.post_create", parent=id, body="hello")
    shown = (await msg("sync", "--keep", "--cursor", cursor)).ok().out
    assert shown.startswith(f"created  {made['id']}  post.created\n")
    assert (await msg("sync", "--ack", shown.split()[-1])).ok().out.startswith("No changes.\n")


async def test_a_repeat_changes_nothing_and_another_intent_is_refused(msg, alice):
    msg.add_profile(alice)
    for number, words in enumerate(
        [
            "topic create plans",
            "post plans one --name a",
            "reply plans/a.md re",
            "edit plans/a.md two --summary s",
            "tag plans/a.md x",
            "move plans/a.md --name b",
            "archive plans/b.md",
        ]
    ):
        command = (*words.split(), "--request-id", number)
        assert await msg.json(*command) == await msg.json(*command)
    for other in ["three"], ["two", "--summary", "t"]:
        refused = await msg("edit", "plans/b.md", *other, "--request-id", 3)
        assert "[idempotency_conflict]" in refused.err
