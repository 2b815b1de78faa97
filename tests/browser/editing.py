"""Writing memory while an agent writes too, and renaming and deleting."""

import pytest
from playwright.async_api import expect

from tests.browser.acts import PHONE, button, lose_next_answer, shoot, visit
from tests.browser.scene import sign_in
from tests.support.memory import publish, share, texts

PATH = "заметки/Очень длинное имя файла, которое не помещается в одну строку.md"
LINES = "".join(f"line {number}\r\n" for number in range(12))


@pytest.fixture
async def notes(alice, owner):
    made = await alice.call("memory.create", name="notes")
    await share(alice, "owner", "write")
    await publish(alice, 0, {PATH: f"\ufeff{LINES}odd\nend", "other.md": "other"})
    return made["id"]


async def rewrite(alice, old, new):
    await alice.call(
        "memory.write", collection="notes", items=[{"path": PATH, "old": old, "new": new}]
    )


async def retype(page, old, new):
    field = page.get_by_label("Text")
    await field.fill((await field.input_value()).replace(old, new))


async def test_a_conflict_keeps_both_texts(new_page, owner, alice, notes):
    page = await new_page(**PHONE)
    await sign_in(page, owner)
    await visit(page, f"memory?id={notes}&path={PATH}")
    await page.get_by_role("link", name="Edit").click()
    await retype(page, "line 2\n", "mine\nand more\n")
    await rewrite(alice, "line 9", "hers")
    await page.get_by_label("Text").press("Control+Enter")  # the button may move at any moment
    await expect(page.get_by_role("alert")).to_be_visible()
    await page.reload()
    conflict = page.get_by_role("region", name="The other version")
    await expect(conflict.locator(".added td")).to_have_text("hers␍")
    await shoot(page, "phone-conflict")
    assert "mine" not in (await texts(alice))[PATH]

    await button(conflict, "Add this to my text").click()
    await lose_next_answer(page)
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_be_visible()
    await rewrite(alice, "line 11", "later")
    await page.get_by_label("Text").press("Control+Enter")
    await expect(page.locator(".document")).to_contain_text("later")
    await shoot(page, "phone-file")
    both = LINES.replace("line 2", "mine\r\nand more").replace("line 9", "hers")
    assert (await texts(alice))[PATH] == f"\ufeff{both.replace('line 11', 'later')}odd\nend"

    await page.get_by_role("link", name="Edit").click()
    await retype(page, "hers", "overruled")
    await rewrite(alice, "hers", "insisted")
    await expect(conflict).to_contain_text("insisted")
    await expect(conflict.get_by_role("button")).to_have_text(["Go on with only my text"])
    await conflict.get_by_role("button").click()
    await button(page, "Save").click()
    await expect(page.locator(".document")).to_contain_text("overruled")


async def test_a_collection_from_its_making_to_the_trash(page, owner):
    dialog = page.get_by_role("dialog")

    async def answer(opener, label, text):
        await button(page, opener).click()
        await dialog.get_by_label(label).fill(text)
        await page.keyboard.press("Enter")

    await visit(page, "memory")
    await answer("New collection", "Name", "notes")
    await answer("New file", "Path", "../up.md")
    await expect(dialog.get_by_role("alert")).to_contain_text("The path")
    await dialog.get_by_label("Path").fill(PATH)
    await page.keyboard.press("Enter")
    await page.get_by_label("Text").fill("Mine")
    await page.get_by_role("link", name="Close").click()
    await publish(owner, 0, {PATH: "There first"})
    await page.get_by_role("link", name="draft").click()
    await expect(page.locator(".conflict")).to_contain_text("There first")
    await shoot(page, "conflict")
    await button(page, "Go on with only my text").click()
    await page.get_by_label("Text").press("Control+Enter")
    await expect(page.locator(".document")).to_have_text("Mine")

    await button(page, "Delete this file").click()
    await expect(dialog).to_contain_text("Mine")
    await publish(owner, 2, {PATH: "Unseen"})
    await button(dialog, "Delete").click()
    await expect(dialog).to_contain_text("Unseen")
    await button(dialog, "Delete").click()
    await expect(page.get_by_text("No items")).to_be_visible()

    await answer("Rename this collection", "Name", "Заметки")
    await expect(page.get_by_role("heading", name="owner / заметки")).to_be_visible()
    await button(page, "Delete this collection").click()
    await lose_next_answer(page)
    await button(dialog, "Delete").click()
    await expect(dialog.get_by_role("alert")).to_be_visible()
    await button(dialog, "Delete").click()
    await expect(dialog).to_have_count(0)
    await expect(page.get_by_text("No collections yet")).to_be_visible()
    assert [each["name"] for each in (await owner.call("content.trash"))["items"]] == ["заметки"]


async def test_an_owner_renames_and_deletes_an_agents_topic(new_page, owner, alice):
    topic = await alice.call("content.topic_create", name="design")
    await alice.call("content.topic_create", name="taken")
    page = await new_page(**PHONE)
    await sign_in(page, owner)
    await visit(page, f"topics?id={topic['id']}")
    dialog = page.get_by_role("dialog")
    await button(page, "Rename this topic").click()
    await dialog.get_by_label("Name").fill("taken")
    await button(dialog, "Rename").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("taken")
    await shoot(page, "phone-rename")
    await dialog.get_by_label("Name").fill("архитектура-и-долгие-решения")
    await button(dialog, "Rename").click()
    await expect(page.get_by_role("heading", name="долгие-решения")).to_be_visible()
    await shoot(page, "phone-topic")
    await button(page, "Delete this topic").click()
    await button(dialog, "Delete").click()
    await expect(page.locator(".tree .leaf")).to_have_count(2)
