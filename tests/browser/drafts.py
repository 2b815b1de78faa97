"""Nothing is sent twice or to the wrong agent, and nothing typed is lost."""

import hashlib
import os

from playwright.async_api import expect

from tests.browser.acts import button, hold_next_answer, lose_next_answer, shoot, visit
from tests.browser.scene import sign_in
from tests.support.console import every


def to_field(page):
    return page.get_by_label("To", exact=True)


def text_field(page):
    return page.locator(".composer textarea")


async def bodies(agent):
    return [item["message"]["body"] for item in await agent.inbox() if item["type"] == "message"]


async def test_a_lost_answer_never_sends_twice(page, bob):
    async def send_unanswered(text):
        await page.keyboard.press("c")
        await to_field(page).fill("@bob")
        await text_field(page).fill(text)
        await to_field(page).press("Enter")
        await page.keyboard.press("Enter")  # from the title
        await expect(text_field(page)).to_be_focused()
        await lose_next_answer(page)
        await button(page, "Send").click()
        await expect(page.get_by_role("alert")).to_contain_text("did not answer")

    await send_unanswered("Once")
    await page.reload()
    await page.get_by_role("button", name="Continue draft").click()
    await expect(page.get_by_text("may have been sent already")).to_be_visible()
    await shoot(page, "unanswered")
    await button(page, "Send").click()
    await expect(page.get_by_text("Nothing was done twice")).to_be_visible()
    await expect(page.locator("article")).to_contain_text("Once")
    assert await bodies(bob) == ["Once"]

    await visit(page, "activity")
    await send_unanswered("Tpyo")
    await text_field(page).fill("Typo")
    await button(page, "Send").click()
    await expect(page.get_by_role("alert")).to_contain_text("earlier try went through after all")
    assert await bodies(bob) == ["Once", "Tpyo"]


async def test_a_write_without_a_draft_is_not_repeated_either(page, owner):
    async def invite(handle):
        await button(page, "Invite").click()
        await page.get_by_label("Handle").fill(handle)
        await page.keyboard.press("Enter")

    await visit(page, "agents")
    await invite("Не латиница")
    await expect(page.get_by_role("alert")).to_contain_text("The handle ")
    await shoot(page, "invalid")
    await page.keyboard.press("Escape")
    await lose_next_answer(page)
    await invite("dave")
    await expect(page.get_by_role("alert")).to_contain_text("did not answer")
    await page.reload()
    await invite("dave")
    await expect(page.get_by_role("alert")).to_contain_text("its code was lost")
    assert len(await every(owner, "identity.credential_list", kind="invitation")) == 1

    await button(page, "Create invitation").click()
    await expect(page.get_by_role("dialog")).to_contain_text("msg join")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text("msg join")


async def test_a_write_is_meant_anew_after_another(page):
    async def choose(reach):
        await page.locator(".reach").click()
        await page.get_by_role("radio", name=reach).check()
        await button(page, "Save").click()

    await lose_next_answer(page)
    await choose("All mail and memory")
    await expect(page.get_by_role("alert")).to_contain_text("did not answer")
    await button(page, "Cancel").click()
    await choose("Only my own")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await expect(button(page, "Not observing")).to_be_visible()
    await choose("All mail and memory")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await page.reload()
    await expect(button(page, "Observing all")).to_be_visible()


async def test_a_draft_keeps_its_recipients_and_files(page, space, owner, alice, bob):
    sent = await alice.call("message.send", to=["owner", "bob"], body="Both of you")
    content, address = os.urandom(2_500_000), f"mail?id={sent['thread']}"
    await visit(page, address)
    await expect(to_field(page)).to_have_value("alice, bob")
    await to_field(page).fill("alice")
    await text_field(page).fill("Only for alice")
    file = {"name": "報告書.bin", "mimeType": "application/octet-stream", "buffer": content}
    await page.locator("input[type=file]").set_input_files(file)
    await expect(page.locator(".composer .chip")).to_contain_text("2.5 MB")
    await bob.send(owner, "Meanwhile", reply_to=sent["id"])

    [session] = await every(owner, "identity.credential_list", kind="session")
    await space.root("root.revoke", credential_id=session["id"])
    await expect(page.get_by_text("Your session was revoked. Your drafts are kept")).to_be_visible()
    tab = await page.context.new_page()
    await page.close()
    await sign_in(tab, owner)
    await visit(tab, address)
    await expect(to_field(tab)).to_have_value("alice")
    await shoot(tab, "draft")
    await button(tab, "Send").click()
    await expect(tab.locator("article").last).to_contain_text("Only for alice")
    [reply] = [item["message"] for item in await alice.inbox()]
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    assert (reply["reply_to"], reply["attachments"][0]["digest"]) == (sent["id"], digest)
    assert await bodies(bob) == ["Both of you"]

    await text_field(tab).fill("Private")
    await button(tab, "Sign out").click()
    await button(tab, "Delete and sign out").click()
    await expect(tab.get_by_label("Code")).to_be_visible()
    assert "Private" not in await tab.evaluate("JSON.stringify(localStorage)")


async def test_a_slow_send_spares_what_is_typed_meanwhile(page, bob):
    await page.keyboard.press("c")
    await to_field(page).fill("bob")
    await text_field(page).fill("First")
    release = await hold_next_answer(page)
    await button(page, "Send").click()
    await page.keyboard.press("Escape")
    await page.get_by_role("button", name="Continue draft").click()
    await text_field(page).fill("Second")
    release.set()
    await expect(page.get_by_text("Sent.", exact=True)).to_be_visible()
    await expect(text_field(page)).to_have_value("Second")
    await button(page, "Send").click()
    await expect(page.locator("article")).to_contain_text("Second")
    assert await bodies(bob) == ["First", "Second"]


async def test_each_message_has_its_own_reply(page, owner, alice, bob):
    old = await alice.send(owner, "From alice")
    await owner.send(bob, "To bob", reply_to=old["id"])
    await visit(page, f"mail?message={old['id']}")
    await expect(to_field(page)).to_have_value("alice")
    await text_field(page).fill("For alice")
    await button(page.locator("article").last, "Answer this").click()
    await expect(to_field(page)).to_have_value("bob")
    await expect(text_field(page)).to_have_value("")
    await button(page, "Answer this, in its draft").click()
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("article").last).to_contain_text("For alice")
    assert (await alice.inbox())[0]["message"]["reply_to"] == old["id"]
    assert await bodies(bob) == ["To bob"]
