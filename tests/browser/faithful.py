"""The screen shows what is there."""
# ruff: noqa: F811

import asyncio

from playwright.async_api import expect

from tests.browser.acts import PHONE, button, shoot, visit
from tests.browser.scene import sign_in
from tests.support.console import observe
from tests.support.receivers import new_receiver  # noqa: F401

PATCH = """diff --git a/run.sh b/run.sh
index 1f2e3d4..5a6b7c8 100644
--- a/run.sh
+++ b/run.sh
@@ -1,3 +1,3 @@
 # clean up

- rm -rf *old*
+ rm -rf __new__"""
AS_WRITTEN = [
    "2*3*4 and 2**3**4 in __init__.py or _private_",
    r"rm *old* **/build/** \\host\share\_x a\.b &lt;",
    "def f():\n  return 1",
    ">= 3",
    PATCH,
]


async def test_code_reads_as_it_was_written(page, owner, alice):
    sent = await alice.send(
        owner, "\n\n".join(["# May I?\n- old\n+ new\n\n这是**重点**", *AS_WRITTEN])
    )
    await visit(page, f"mail?id={sent['thread']}")
    text = page.locator("article .markdown")
    await expect(text.locator("strong")).to_have_text("重点")
    shown = await text.inner_text()
    assert [each for each in AS_WRITTEN if each not in shown] == []
    marks = "all => all.map((each) => getComputedStyle(each).listStyleType)"
    assert await text.locator("li").evaluate_all(marks) == ['"- "', '"+ "']
    await page.set_viewport_size({"width": 1100, "height": 900})
    await shoot(page, "as-written")


async def test_a_long_list_stays_live_and_back_finds_the_place(page, owner, alice):
    oldest = await alice.send(owner, "the oldest")
    for _ in range(21):
        await asyncio.gather(*(alice.send(owner) for _ in range(20)))
    await visit(page, "activity?show=Mail")
    rows = page.locator(".event")
    for count in range(50, 421, 50):
        await expect(rows).to_have_count(count)
        await page.locator(".more").click()
    await expect(rows).to_have_count(421)
    await alice.send(owner, "the newest")
    await expect(rows.first).to_contain_text("the newest")
    await rows.last.click()
    await expect(page.locator(f"article[data-id={oldest['id']}]")).to_be_visible()
    await page.go_back()
    await expect(rows.last).to_contain_text("the oldest")
    await expect(rows.last).to_be_in_viewport()


async def test_a_discussion_is_whole_and_an_archived_one_is_closed(page, owner):
    outer = await owner.call("content.topic_create", name="設計")
    inner = await owner.call("content.topic_create", name="inner", parent=outer["id"])
    first = last = await owner.call("content.post_create", parent=inner["id"], body="The start")
    for depth in range(35):
        last = await owner.call("discussion.reply", target={"id": last["id"]}, body=f"at {depth}")
    await visit(page, f"topics?post={first['id']}")
    await expect(page.locator("article").last).to_contain_text("at 34")
    await page.get_by_role("textbox", name="Reply").fill("My own")
    await button(page, "Reply").click()
    await expect(page.locator("article", has_text="My own")).to_be_in_viewport()
    await shoot(page, "discussion")

    await owner.call("content.archive", id=outer["id"])
    for address in f"post={first['id']}", f"id={inner['id']}":
        await visit(page, f"topics?{address}")
        await expect(page.get_by_text("This is archived")).to_be_visible()
        await expect(page.locator(".composer")).to_have_count(0)


async def test_two_topics_never_look_alike(page, alice):
    for name in "design", "de\u200bsign":
        await alice.call("content.topic_create", name=name)
    await page.get_by_role("link", name="#de[U+200B]sign").click()
    await expect(page.get_by_role("heading", name="/de[U+200B]sign")).to_be_visible()
    await expect(page.locator(".tree").get_by_text("de[U+200B]sign")).to_be_visible()


async def test_long_names_counts_and_stages_on_a_phone(new_page, space, owner, alice):
    team = [await space.agent(f"payments-reconciliation-worker-eu-{n}") for n in range(7)]
    worker = team[0]
    await worker.call("consumer.create", name="second")
    sent = await alice.call("message.send", to=[each.handle for each in team], body="مرحبا بالجميع")
    for _ in range(5):
        [held] = (await worker.call("inbox.claim"))["items"]
        await worker.call("inbox.renew", item_id=held["item"]["item_id"], seconds=0)
    await worker.call("inbox.claim")
    await alice.send(worker)
    await worker.call("lease.acquire", patterns=["очень_длинный_путь" * 12])
    name = "四半期ごとの売上報告書と来期の見通しについての覚書_{}.md"
    items = [{"path": name.format(n), "text": "x"} for n in (1, 2)]
    notes = await alice.call("memory.write", collection="notes", items=items)
    await observe(owner, "mail_and_memory")
    page = await new_page(**PHONE)
    await sign_in(page, owner)

    async def uncut(locator):
        await expect(locator).to_be_in_viewport(ratio=0.99)
        assert await locator.evaluate("(each) => each.scrollWidth <= each.clientWidth")

    await visit(page, "mail")
    await uncut(page.get_by_text("and 2 more"))
    await shoot(page, "long-threads")
    await visit(page, f"mail?id={sent['thread']}")
    await uncut(page.get_by_text(f"{worker.handle} · gave up"))
    await shoot(page, "long-thread")
    await uncut(page.locator(".composer").get_by_text(f"alice, {worker.handle}"))
    option = "Да, выпускать немедленно и без дальнейших проверок, кроме_платёжного_шлюза_в_Европе"
    asked = await alice.send(owner, "Выпускать?", options=[option, "Нет"])
    await visit(page, f"mail?id={asked['thread']}")
    await uncut(button(page, option))
    await visit(page, "agents")
    await expect(page.get_by_role("link", name=worker.handle)).to_contain_text("2 pending")
    await shoot(page, "long-agents")
    await visit(page, f"memory?id={notes['collection']}&revision=1&path={name.format(1)}")
    await page.get_by_role("link", name="Back").click()
    await uncut(page.locator(".tree").get_by_text(name.format(2)))
    assert page.url.endswith("&revision=1")
    await shoot(page, "long-files")
    await visit(page, f"agents?id={worker.handle}")
    await page.set_viewport_size({"width": 1200, "height": 800})
    await uncut(button(page, "Release"))
    await shoot(page, "long-lease")


async def test_a_phone_returns_to_its_place_in_a_list(new_page, owner, alice):
    for number in range(30):
        await alice.send(owner, f"number {number}.")
    page = await new_page(**PHONE)
    await sign_in(page, owner)
    await visit(page, "mail")
    row = page.get_by_role("link", name="number 3.")
    for back in page.go_back, page.get_by_role("link", name="Back").click:
        await row.click()
        await expect(page.locator("article")).to_be_visible()
        await back()
        await expect(row).to_be_in_viewport()


async def test_a_failing_webhook_says_so(page, space, alice, bob, new_receiver):
    receiver = await new_receiver()
    receiver.script = [500] * 100
    await space.root("root.outbound_allow", origin=receiver.origin)
    hook = await alice.call("webhook.subscribe", url=receiver.url)
    receiver.secret = hook["secret"]
    await bob.send(alice)
    await receiver.next()
    await visit(page, "automation")
    await expect(page.locator(".badge.bad")).to_have_text("failing")
    await alice.call("webhook.stop", id=hook["id"])


async def test_graphiql_spares_the_session_and_lets_the_keyboard_go(page):
    await visit(page, "graphiql")
    frame = page.frame_locator("iframe")
    await frame.get_by_role("button", name="Open settings dialog").click()
    await button(frame, "Clear data").click()
    await expect(button(frame, "Cleared data")).to_be_visible()
    await page.reload()
    editor = frame.locator(".graphiql-query-editor")
    for key in "Tab", "Escape":
        await editor.locator(".CodeMirror").click()
        await page.keyboard.press(key)
        await expect(editor.locator("textarea")).not_to_be_focused()
    await page.keyboard.type("gm")
    await expect(page.get_by_role("heading", name="Mail")).to_be_visible()
