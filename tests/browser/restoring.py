"""Nothing is deleted or cleared that the person has not seen."""

import pytest
from playwright.async_api import expect

from tests.browser.acts import button, lose_next_answer, shoot, visit


class Notes:
    """A collection of alice's that the owner may write."""

    def __init__(self, alice, id):
        self.alice, self.id = alice, id

    async def write(self, files, delete=()):
        items = [{"path": path, "text": text} for path, text in files.items()]
        newest = (await self._read())["revision"]
        await self.alice.call(
            "memory.publish", collection=self.id, expected_revision=newest,
            mode="delta", items=items, delete=list(delete),
        )  # fmt: skip

    async def _read(self):
        return await self.alice.call("memory.read", collection=self.id)

    async def files(self):
        return {item["path"]: item["text"] for item in (await self._read())["items"]}

    async def open(self, page, revision):
        await visit(page, f"memory?id={self.id}&tab=history&revision={revision}")
        await expect(page.locator(".subbar")).to_contain_text(f"Revision {revision}")


@pytest.fixture
async def notes(alice, owner):
    await alice.call("memory.create", name="notes")
    id = (await alice.call("memory.get", collection="notes"))["id"]
    await alice.call("grant.set", id=id, to="owner", access="write")
    return Notes(alice, id)


async def test_a_restore_changes_just_what_it_showed(page, notes):
    await notes.write({"plan.md": "one\n"})
    await notes.write({"plan.md": "two\n", "記録/新しい.md": "new", "keep.md": ""})
    await notes.open(page, 1)
    await button(page, "Restore").click()
    dialog = page.get_by_role("dialog")
    await expect(dialog).to_contain_text("2 files will be deleted. 1 file will be changed.")
    await dialog.get_by_label("Restore keep.md").uncheck()
    await expect(dialog).to_contain_text("1 file will be deleted.")

    await notes.write({"plan.md": "three\n"})
    await button(dialog, "Restore").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("changed while you were looking")
    assert (await notes.files())["plan.md"] == "three\n"
    await button(dialog, "plan.md").click()
    await expect(dialog.locator(".removed td")).to_have_text("three")
    await shoot(page, "restore")

    await notes.write({"unseen.md": "mine"})
    await button(dialog, "Restore").click()
    await expect(dialog).to_have_count(0)
    assert await notes.files() == {"plan.md": "one\n", "keep.md": "", "unseen.md": "mine"}


async def test_undo_takes_back_one_edit_of_one_file(page, notes):
    dialog = page.get_by_role("dialog")
    await notes.write({"log": "a\nb\nc\nd\n"})
    await notes.write({"log": "A\nb\nc\nd\n"})
    await notes.write({"log": "A\nb\nc\nD\n"})
    await notes.open(page, 2)
    await button(page, "Undo").click()
    await expect(dialog).to_contain_text("Its later edits stay")
    await lose_next_answer(page)
    await button(dialog, "Undo").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("did not answer")
    await button(dialog, "Undo").click()
    await expect(page.locator(".subbar")).to_contain_text("Revision 4")
    assert await notes.files() == {"log": "a\nb\nc\nD\n"}

    await notes.open(page, 1)
    await button(page, "Undo").click()
    await expect(button(dialog, "Delete, and lose the later changes")).to_be_visible()
    await shoot(page, "undo")
    await notes.write({"log/today": "in a folder"}, delete=["log"])
    await button(dialog, "Delete, and lose the later changes").click()
    await expect(dialog).to_contain_text("log no longer has this change")
    assert await notes.files() == {"log/today": "in a folder"}


async def test_a_write_leaves_the_tree_and_the_diff_as_they_are(page, notes):
    await notes.write({"a/folded.md": "", **{f"b/{n:02}.md": "x" for n in range(60)}})
    await visit(page, f"memory?id={notes.id}&path=a/folded.md")
    await expect(page.get_by_text("This file is empty")).to_be_visible()
    await page.locator(".tree summary").first.click()
    last = page.get_by_role("link", name="59.md")
    await last.scroll_into_view_if_needed()
    await notes.write({"b/60.md": "x"})
    await expect(page.get_by_role("link", name="60.md")).to_be_attached()
    await expect(last).to_be_in_viewport()
    await expect(page.get_by_role("link", name="folded.md")).to_be_hidden()

    await page.get_by_role("link", name="History").click()
    await expect(page.locator(".subbar")).to_contain_text("Revision 2")
    await notes.write({"b/61.md": "x"})
    await expect(page.get_by_role("link", name="Revision 3")).to_be_visible()
    await expect(page.locator(".subbar")).to_contain_text("Revision 2")
    await page.go_back()
    await expect(last).to_be_in_viewport()
    await expect(page.get_by_role("link", name="folded.md")).to_be_hidden()


async def test_a_long_thread_holds_still_and_only_what_was_seen_is_marked(page, owner, alice):
    first = await alice.send(owner, "number 0", title="The real title")
    for number in range(1, 40):
        await alice.send(owner, f"number {number}", reply_to=first["id"])
    await visit(page, f"mail?id={first['thread']}")
    await expect(page.get_by_role("heading", name="The real title")).to_be_visible()
    mark = page.locator(".waiting button")
    await expect(mark).to_be_enabled()
    await expect(page.locator("article", has_text="number 39")).to_be_in_viewport(ratio=0.99)
    await shoot(page, "waiting")
    await mark.click()
    await expect(page.locator("article").last).to_contain_text("processed")
    left = [item["message"]["body"] for item in await owner.inbox(pending=True)]
    assert left[:30] == [f"number {number}" for number in range(30)]

    await alice.send(owner, "number 40", reply_to=first["id"])
    await expect(page.locator("article", has_text="number 40")).to_be_in_viewport(ratio=0.99)
    oldest = page.locator("article", has_text="number 10")
    await button(page, "Show earlier messages").scroll_into_view_if_needed()
    await alice.send(owner, "number 41", reply_to=first["id"])
    await expect(page.locator("article")).to_have_count(32)
    await expect(oldest).to_be_in_viewport()
    await button(page, "Show earlier messages").click()
    await expect(page.locator("article")).to_have_count(42)
    await expect(oldest).to_be_in_viewport()

    await visit(page, "mail")
    await visit(page, f"mail?message={first['id']}")
    await expect(page.locator("article.wanted", has_text="number 0")).to_be_in_viewport()


async def test_news_of_a_task_is_shown_before_it_is_marked(page, owner, alice):
    await alice.call("task.create", title="Paint the fence", to=["owner"])
    await visit(page, "mail?show=mine")
    await page.get_by_role("link", name="Paint the fence").click()
    await expect(page.locator(".waiting")).to_contain_text("Paint the fence")
    await shoot(page, "task-notice")
    await button(page, "Mark processed").click()
    await expect(page.get_by_text("Nothing waits for you")).to_be_visible()


async def test_revoking_a_last_key_warns(page, alice):
    await visit(page, "agents?id=alice")
    await button(page.get_by_role("row", name="key"), "Revoke").click()
    await expect(page.get_by_role("dialog")).to_contain_text("This is alice's last key")
