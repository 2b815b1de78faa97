"""What changes between a look and a click never turns the click into something else."""

import asyncio

from playwright.async_api import expect

from tests.browser.acts import button, visit
from tests.browser.drafts import bodies, text_field, to_field
from tests.browser.managing import row
from tests.support.tasks import claim, update


async def hold_uploads(page):
    release = asyncio.Event()

    async def hold(route):
        await release.wait()
        await route.continue_()

    await page.route("**/-/transfer/**", hold)
    return release


async def test_a_send_that_waits_for_a_file_sends_nothing_edited_since(page, owner, alice, bob):
    sent = await alice.call("message.send", to=["owner", "bob"], body="Both of you")
    await visit(page, f"mail?id={sent['thread']}")
    await to_field(page).fill("alice")
    await text_field(page).fill("Only for alice")
    release = await hold_uploads(page)
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"}
    await page.locator("input[type=file]").set_input_files(file)
    await button(page, "Send").click()
    await to_field(page).fill("bob")  # on the way to "bobby"
    release.set()
    await expect(page.get_by_role("alert")).to_contain_text("nothing was sent")
    assert (await bodies(alice), await bodies(bob)) == ([], ["Both of you"])


async def test_a_reply_keeps_its_recipient_once_the_cursor_is_in_it(page, owner, alice, bob):
    sent = await owner.call("message.send", to=["alice", "bob"], body="Who is there?")
    await alice.send(owner, "Alice is", reply_to=sent["id"])
    await visit(page, f"mail?id={sent['thread']}")
    await expect(to_field(page)).to_have_value("alice")
    await text_field(page).click()
    await bob.send(owner, "Bob is", reply_to=sent["id"])
    await expect(page.locator("article")).to_have_count(3)
    assert await to_field(page).input_value() == "alice"


async def test_a_double_click_does_not_send_the_next_draft(page, owner, alice, bob):
    old = await alice.send(owner, "From alice")
    await owner.send(bob, "To bob", reply_to=old["id"])
    await visit(page, f"mail?id={old['thread']}")
    await expect(to_field(page)).to_have_value("bob")
    await text_field(page).fill("Half a thou")
    await button(page.locator("article").first, "Answer this").click()
    await text_field(page).fill("Whole")
    await button(page, "Send").click()
    await expect(text_field(page)).to_have_value("Half a thou")
    await page.evaluate("addEventListener('submit', () => (window.submitted = true), true)")
    await button(page, "Send").dispatch_event("click", {"detail": 2})
    held = {"key": "Enter", "ctrlKey": True, "repeat": True}
    await text_field(page).dispatch_event("keydown", held)
    assert not await page.evaluate("window.submitted")


async def test_an_answer_goes_only_to_the_question_that_was_shown(page, owner, alice):
    id = (await owner.call("task.create", title="Tidy up", to=["alice"]))["id"]
    await claim(alice, id=id)
    await update(alice, id, "needs_input", note="May I wipe staging?")
    await visit(page, f"tasks?id={id}")
    await button(page, "Answer…").click()
    await page.get_by_role("textbox", name="Answer").fill("Yes")
    await update(alice, id, "working")
    await update(alice, id, "needs_input", note="May I wipe production?")
    await button(page, "Answer and resume").click()
    await expect(page.get_by_role("alert")).to_contain_text("has changed since you saw it")
    assert (await alice.call("task.get", id=id))["state"] == "needs_input"


async def test_editing_a_group_neither_ends_nor_revives_it(page, owner, alice, bob):
    dialog = page.get_by_role("dialog")
    await owner.call("group.set", name="workers", members=["alice", "bob"])
    await visit(page, "groups")
    await button(row(page, "workers"), "Edit").click()
    await dialog.get_by_label("alice").uncheck()
    await owner.call("group.set", name="workers", members=["alice"])
    await button(dialog, "Save").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("no members")

    await dialog.get_by_label("owner").check()
    await owner.call("group.set", name="workers", members=[])
    await button(dialog, "Save").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("has been ended")
    assert [each["name"] for each in (await owner.call("group.list"))["items"]] == ["all"]


async def test_a_policy_keeps_rules_that_the_form_has_not_shown(page, owner):
    first, second = ({"name": name, "pattern": f"{name}-[0-9]+"} for name in ("one", "two"))
    await owner.call("secrets.set_policy", patterns=[first])
    await visit(page, "secrets")
    await button(page, "Add rule").click()
    await page.get_by_label("Rule's name").last.fill("one")
    await page.get_by_label("Pattern").last.fill("other")
    await button(page, "Save policy").click()
    await expect(page.get_by_role("alert")).to_contain_text("is there twice")

    await page.get_by_label("Rule's name").last.fill("three")
    await owner.call("secrets.set_policy", mode="redact", patterns=[first, second])
    await button(page, "Save policy").click()
    await expect(page.get_by_text("The policy is saved")).to_be_visible()
    policy = await owner.call("secrets.policy")
    assert policy["mode"] == "redact"
    assert [each["name"] for each in policy["patterns"]] == ["one", "two", "three"]
