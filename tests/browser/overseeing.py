"""What an owner does to keep an eye on the agents."""
# ruff: noqa: F811

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.async_api import expect

from tests.browser.acts import PHONE, button, lose_next_answer, shoot, visit
from tests.browser.scene import sign_in
from tests.support.console import observe, offer
from tests.support.receivers import new_receiver, settle  # noqa: F401


async def test_an_owner_stops_the_failing_one_of_two_webhooks(page, space, alice, new_receiver):
    receiver = await new_receiver()
    await space.root("root.outbound_allow", origin=receiver.origin)
    await alice.call("consumer.create", name="quiet", filter={"kinds": ["none"]})
    plain = {"url": f"{receiver.url}/hush", "format": "text"}
    await alice.call("webhook.subscribe", consumer="quiet", **plain)
    failing = await alice.call("webhook.subscribe", **plain)
    receiver.script = [503] * 20
    await alice.send(alice)
    await settle(space.server)

    await visit(page, "automation")
    row = page.get_by_role("row").filter(has_text="It answered HTTP 503.")
    await expect(row).to_contain_text(failing["id"])
    await expect(page.locator("main")).not_to_contain_text("hush")
    await shoot(page, "webhooks")
    await button(row, "Log").click()
    await expect(page.get_by_role("dialog")).to_contain_text("It answered HTTP 503.")
    await page.keyboard.press("Escape")
    await button(row, "Stop").click()
    dialog = page.get_by_role("dialog")
    await expect(dialog).to_contain_text(failing["id"])
    await lose_next_answer(page)
    await button(dialog, "Stop").click()
    await expect(dialog.get_by_role("alert")).to_be_visible()
    await button(dialog, "Stop").click()
    await expect(page.get_by_text("By an owner.")).to_be_visible()
    hooks = (await alice.call("webhook.list"))["items"]
    assert [each["state"] for each in hooks] == ["active", "stopped"]


async def test_leases_a_backlog_and_a_day_on_a_phone(new_page, owner, alice, bob):
    await observe(owner, "mail")
    await alice.send(bob, "Finished")
    await bob.ack(await bob.inbox())
    await alice.send(bob, "Всё ещё ждёт")
    await alice.call("lease.acquire", patterns=["src/" + "очень-длинный-путь/" * 6], reason="Move")
    zone = "Pacific/Kiritimati"
    page = await new_page(**PHONE, timezone_id=zone)
    await sign_in(page, owner)

    await visit(page, "agents")
    await page.get_by_role("link", name="Leases and invitations").click()
    await expect(button(page, "Release")).to_be_in_viewport()
    await shoot(page, "phone-leases")

    await visit(page, "agents?id=bob")
    await page.get_by_role("link", name="Show what waits").click()
    rows = page.locator(".event")
    await expect(rows).to_contain_text(["Всё ещё ждёт"])
    await expect(rows).to_have_count(1)
    await shoot(page, "phone-waiting")
    await bob.ack(await bob.inbox(pending=True))
    await expect(rows).to_have_count(0)

    await visit(page, "activity?show=Mail")
    newest = (await owner.call("activity.list", types=["message"]))["items"][0]
    day = datetime.fromisoformat(newest["created_at"]).astimezone(ZoneInfo(zone)).date()
    await page.get_by_label("Day").fill(str(day + timedelta(1)))
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    await page.get_by_label("Day").fill(str(day))
    await expect(rows.first).to_contain_text("Всё ещё ждёт")


async def test_two_tabs_as_two_subjects(page, alice):
    second = await page.context.new_page()
    await visit(second, "mail")
    await second.locator(".menu footer").get_by_role("link", name="owner").click()
    await expect(second.get_by_text("Other tabs keep their session.")).to_be_visible()
    await shoot(second, "sign-in-again")
    await second.get_by_label("Code").fill(await offer(alice))
    await second.keyboard.press("Enter")
    for tab, handle in [(second, "alice"), (page, "owner")]:
        await expect(tab.locator(".menu footer")).to_contain_text(handle)
        await tab.reload()
        await expect(tab.locator(".menu footer")).to_contain_text(handle)
    await button(second, "Sign out").click()
    await expect(second.get_by_label("Code")).to_be_visible()
    await page.reload()
    await expect(page.locator(".menu footer")).to_contain_text("owner")
