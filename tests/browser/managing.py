"""The task board, groups, brakes, apps, secrets, storage and the trash."""

from playwright.async_api import expect

from tests.browser.acts import PHONE, button, lose_next_answer, shoot, visit
from tests.browser.scene import LONG_HANDLE, sign_in
from tests.support.agents import refused
from tests.support.apps import App
from tests.support.tasks import claim, update


def section(page, name):
    return page.get_by_role("region", name=name, exact=True)


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


async def confirm(page, verb):
    await button(page.get_by_role("dialog"), verb).click()
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def test_a_task_is_made_once_after_another_and_moves_across_the_board(page, owner, alice):
    before = (await alice.call("task.create", title="مراجعة الفواتير", to=["alice"]))["id"]
    await visit(page, "tasks")
    await button(page, "New task").click()
    await page.get_by_label("Title").fill("Ship it")
    await page.get_by_label("To", exact=True).fill("alice")
    await page.get_by_label("Due").fill("2099-01-02T03:04")
    await page.get_by_label("After", exact=True).select_option(before)
    await shoot(page, "new-task")
    await lose_next_answer(page)
    await button(page, "Create task").click()
    await expect(page.get_by_role("alert")).to_contain_text("did not answer")
    await page.reload()
    await button(page, "New task").click()
    await button(page, "Create task").click()
    await expect(section(page, "Comes after")).to_contain_text("مراجعة الفواتير")
    [_, made] = (await owner.call("task.list"))["items"]
    assert (made["after"], made["due_at"][:7]) == ([before], "2099-01")

    await page.get_by_role("link", name="Board").click()
    await expect(section(page, "Waiting").locator(".blockers")).to_contain_text("مراجعة الفواتير")
    await claim(alice, id=before)
    await update(alice, before, "done")
    await expect(section(page, "Done")).to_contain_text("مراجعة الفواتير")
    await section(page, "Ready").get_by_role("link", name="Ship it").click()
    await button(page, "Cancel task…").click()
    await claim(alice, id=made["id"])  # after the dialog has said that nobody is at work on it
    await button(page, "Cancel the task").click()
    await expect(page.get_by_role("alert")).to_contain_text("has changed since you saw it")
    await page.keyboard.press("Escape")
    await expect(button(page, "Take back…")).to_be_visible()
    await button(page, "Cancel task…").click()
    await page.get_by_label("Note, if any").fill("Not this week")
    await confirm(page, "Cancel the task")
    task = await alice.call("task.get", id=made["id"])
    assert (task["state"], task["note"]) == ("cancelled", "Not this week")

    own = (await alice.call("task.create", title="Sign it", to=["owner"]))["id"]
    await visit(page, f"tasks?id={own}")
    await button(page, "Mark done…").click()
    await confirm(page, "Mark done")
    assert (await alice.call("task.get", id=own))["state"] == "done"


async def test_a_group_keeps_what_others_changed(page, owner, alice, bob, carol):
    await alice.call("group.set", name="taken", members=["alice"])
    await visit(page, "groups")
    await button(page, "New group").click()
    await page.get_by_label("Name").fill("Taken")
    await page.get_by_label("bob").check()
    await button(page, "Create group").click()
    await expect(page.get_by_role("alert")).to_contain_text("already")
    await page.get_by_label("Name").fill("workers")
    await lose_next_answer(page)
    await button(page, "Create group").click()
    await expect(page.get_by_role("alert")).to_contain_text("did not answer")
    await confirm(page, "Create group")

    await button(row(page, "workers"), "Edit").click()
    await page.get_by_label("bob").uncheck()
    await page.get_by_label("alice").check()
    await owner.call("group.set", name="workers", members=["bob", "carol"])
    await confirm(page, "Save")
    await expect(row(page, "workers")).to_contain_text("alice, carol")
    await button(row(page, "workers"), "End").click()
    await confirm(page, "End the group")
    await expect(row(page, "workers")).to_have_count(0)


async def test_an_agent_is_bounded_on_a_phone(new_page, space, owner):
    agent, page = await space.agent(LONG_HANDLE), await new_page(**PHONE)
    await agent.send(owner, "x" * 2000)
    await sign_in(page, owner)
    await visit(page, f"agents?id={LONG_HANDLE}")
    await button(page, "Pause").click()
    await expect(section(page, "Brakes")).to_contain_text("Paused")
    await button(page, "Resume").click()
    await button(page, "Set budget…").click()
    await page.get_by_label("At most").fill("500")
    await confirm(page, "Save")
    await expect(section(page, "Brakes")).to_contain_text("of 500 writes")

    await button(page, "Menu").click()
    await page.get_by_text("More", exact=True).click()
    await page.get_by_role("link", name="Storage").click()
    await expect(row(page, "owner")).to_contain_text("0 B")
    await button(row(page, LONG_HANDLE), "Set quota").click()
    await page.get_by_label("At most").fill("2.5")
    await page.get_by_label("Unit").select_option("kB")
    await confirm(page, "Save")
    await expect(row(page, LONG_HANDLE)).to_contain_text("2.0 kB of 2.5 kB")
    with refused("quota_exceeded"):
        await agent.send(owner, "x" * 2000)

    await button(page, "Change…").first.click()
    await page.get_by_label("Keep them for").fill("90")
    await owner.call("retention.set", history_seconds=3600)
    await confirm(page, "Save")
    await expect(section(page, "Retention")).to_contain_text("are kept for 90 days")
    assert await owner.call("retention.get") == {"mail_seconds": 7_776_000, "history_seconds": 3600}
    await shoot(page, "phone-bounded")


async def test_a_policy_is_tried_then_saved_beside_anothers_change(page, owner, alice):
    await visit(page, "secrets")
    await page.get_by_label("Redact").check()
    await button(page, "Add rule").click()
    await page.get_by_label("Rule's name").fill("customer")
    await page.get_by_label("Pattern").fill("CU-(")
    await page.get_by_label("Text to try").fill("Клиент CU-1234")
    await button(page, "Try with your changes").click()
    await expect(page.get_by_role("alert")).to_contain_text("pattern")
    await shoot(page, "bad-pattern")
    await page.get_by_label("Pattern").fill("CU-[0-9]{4}")
    await button(page, "Try with your changes").click()
    await expect(section(page, "Preview")).to_contain_text("Клиент [redacted customer]")
    assert "CU-1234" not in await page.evaluate("JSON.stringify(localStorage)")
    assert (await owner.call("secrets.policy"))["mode"] == "refuse"

    theirs = {"name": "host", "pattern": r"\w+\.corp"}
    await owner.call("secrets.set_policy", patterns=[theirs], personal=["card"])
    await page.reload()
    await button(page, "Save policy").click()
    await expect(page.get_by_label("Pattern")).to_have_count(2)
    await expect(page.get_by_label("Card numbers")).to_be_checked()
    await alice.send(owner, "Ask CU-9876")
    await expect(row(page, "alice")).to_contain_text("redacted")
    await expect(page.locator("main")).not_to_contain_text("CU-9876")


async def test_the_trash_restores_under_another_name_and_removes(page, owner):
    for name in ("заметки", "scratch"):
        made = await owner.call("memory.create", name=name)
        await owner.call("content.delete", id=made["id"])
    await owner.call("memory.create", name="заметки")
    await visit(page, "trash")
    await button(row(page, "заметки"), "Restore").click()
    await button(page.get_by_role("dialog"), "Restore").click()
    await expect(page.get_by_role("alert")).to_be_visible()
    await shoot(page, "name-taken")
    await page.get_by_label("Name").fill("старые")
    await confirm(page, "Restore")
    await owner.call("memory.read", collection="старые")
    await button(row(page, "scratch"), "Remove").click()
    await confirm(page, "Remove for good")
    await expect(page.get_by_text("The trash is empty")).to_be_visible()


async def test_a_member_sees_its_own_apps_and_an_owner_all(page, new_page, server, owner, alice):
    app = await App.registered(server)
    tokens = await app.connect(owner, reach="reading")
    await app.connect(alice, handle="alice", create=False)
    await visit(page, "apps")
    await expect(page.locator("tbody tr")).to_have_count(2)
    await shoot(page, "apps")
    await button(row(page, "Read only"), "Disconnect").click()
    await confirm(page, "Disconnect")
    with refused("credential_revoked"):
        await app.tool(tokens)

    page = await new_page()
    await sign_in(page, alice)
    await visit(page, "apps")
    await expect(page.get_by_role("link", name="Trash")).to_be_visible()
    await expect(page.get_by_role("link", name="Secrets")).to_have_count(0)
    await button(row(page, "alice"), "Disconnect").click()
    await confirm(page, "Disconnect")
    await expect(page.get_by_text("No connected apps")).to_be_visible()
    await visit(page, "home")
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
