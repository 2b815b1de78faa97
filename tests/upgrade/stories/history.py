from tests.upgrade.agents import refused


def earlier_restore(space):
    """The first release's own restore left a gap in the feed, and raised later fences."""
    installation, [reader] = space.installation, space.agents("restored")
    space.owner.send(reader, "kept")
    kept = reader("inbox.read")
    installation.run("admin", "backup", backup := installation.folder / "earlier")
    space.owner.client.message_send(to=["restored"], body="lost")
    lost = reader("inbox.read", cursor=kept["cursor"])
    installation.restore(backup, installation.msg)
    installation.start()
    at_the_gap = reader("inbox.read")
    reader("inbox.ack", checkpoint=at_the_gap["cursor"])
    space.owner.send(reader, "new")
    yield
    for cursor in (kept["cursor"], at_the_gap["cursor"], None):
        assert reader.bodies(cursor=cursor) == ["new"]
    with refused("resync_required"):
        reader("inbox.read", cursor=lost["cursor"])
    with refused("not_found"):
        reader.ack(lost["items"][0])
    reader.ack(kept["items"][0])
    assert reader.bodies(pending=True) == ["new"]
