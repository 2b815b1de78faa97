"""What the person in charge does in the console, against a real server."""

import base64
import re
from dataclasses import replace

from playwright.async_api import expect

from tests.browser.acts import button, shoot, stop_polling
from tests.browser.scene import sign_in
from tests.support.agents import refused
from tests.support.console import observe, offer
from tests.support.git import Repo, history_of, pack_of
from tests.support.newcomers import signed

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk-M9QDwADhgGAWjR9awAAAABJRU5ErkJggg"
)
MARKUP = "<img src=x onerror=alert(1)>"
HOSTILE = f"""<script>alert(1)</script>

{MARKUP} <iframe src="/_console/"></iframe> <style>body {{ display: none }}</style>
<form action="/-/graphql"><input autofocus onfocus=alert(1)></form>
<meta http-equiv="refresh" content="0;url=/_capabilities">

[one](javascript:alert(1)) [two](JaVaScRiPt&#58;alert(1)) [three](data:text/html,hi)
[four](/-/health) [five](//tracker.invalid/) [six](https://bank.invalid@tracker.invalid/)
<vbscript:alert(1)> [seven](#/agents) ![eight](data:image/png;base64,AAAA)

![pixel](https://tracker.invalid/pixel.png)
[https://bank.invalid](https://tracker.invalid/ "x\\" onmouseover=\\"alert(1)")

```"><script>alert(1)</script>
invoice\u202egpj.exe
```

{"*" * 2000}deep{"*" * 2000}

{"> " * 500}quoted
"""


async def test_sign_in_and_out(new_page, owner):
    page, urls = await new_page(), []
    page.on("request", lambda request: urls.append(request.url))
    await page.goto("/_console/")
    await page.get_by_label("Code").fill("con_wrong")
    await button(page, "Sign in").click()
    await expect(page.get_by_role("alert")).to_contain_text("Run `msg console` for a new one")

    code = await offer(owner)
    await page.get_by_label("Code").fill(code)
    await button(page, "Sign in").click()
    await expect(page.get_by_role("heading", name="Needs you")).to_be_visible()
    token = await page.evaluate("sessionStorage['restante.token']")
    second = await page.context.new_page()
    await second.goto("/_console/#/mail")
    await expect(second.get_by_role("heading", name="Mail")).to_be_visible()

    await button(page, "Sign out").click()
    for tab in (page, second):
        await expect(tab.get_by_label("Code")).to_be_visible()
    with refused("credential_revoked"):
        await replace(owner, token=token).call("identity.whoami")
    assert not [url for url in urls if code in url or token in url]
    assert await page.context.cookies() == []


async def test_a_revoked_session_leaves_the_screen(page, space):
    token = await page.evaluate("sessionStorage['restante.token']")
    me = await replace(await space.agent("other"), token=token).call("identity.whoami")
    await space.root("root.revoke", credential_id=me["credential_id"])
    await expect(page.get_by_label("Code")).to_be_visible()


async def test_observe_see_mail_arrive_and_reply(page, owner, alice, bob):
    await stop_polling(page)
    await button(page, "Observe…").click()
    await button(page, "Save").click()
    await expect(button(page, "Observing mail")).to_be_visible()

    sent = await alice.send(bob, "The build is **green**.", title="Build")
    await page.get_by_role("link", name="alice → bob").click()
    await expect(page.locator(".markdown strong")).to_have_text("green")
    await expect(page.get_by_text("bob · none")).to_be_visible()
    [item] = await bob.inbox()
    assert item["stage"] == "none"
    for stage in ("received", "processed"):
        await bob.ack([item], stage)
        await expect(page.get_by_text(f"bob · {stage}")).to_be_visible()

    await page.keyboard.press("r")
    await page.keyboard.type("Ship it.")
    data = {"name": "ü.bin", "mimeType": "application/octet-stream", "buffer": bytes(range(256))}
    await page.locator("input[type=file]").set_input_files(data)
    await page.keyboard.press("Control+Enter")
    await expect(page.locator("article").last).to_contain_text("Ship it.")
    await expect(page.get_by_label("Reply")).to_have_value("")
    reply = (await bob.inbox(pending=True))[0]["message"]
    assert (reply["sender"]["handle"], reply["reply_to"]) == ("owner", sent["id"])
    assert {each["handle"] for each in reply["to"]} == {"alice", "bob"}
    assert [(file["name"], file["size"]) for file in reply["attachments"]] == [("ü.bin", 256)]


async def test_a_push_shows_live(page, owner):
    await stop_polling(page)
    repo, (tip, objects) = await Repo.create(owner), history_of(b"a")
    await page.get_by_role("link", name="Git", exact=True).click()
    await expect(page.get_by_role("link", name="owner created code.git")).to_be_visible()
    await repo.push_raw(pack_of(*objects), tip, others=["refs/tags/__v1__"])
    row = page.get_by_role("link", name="owner pushed to code.git")
    await expect(row.locator(".what")).to_have_text("main, __v1__")


async def test_own_mail_is_acknowledged_only_on_request(page, owner, alice):
    await alice.send(owner, "May I?", title="Question")
    await page.keyboard.type("gm")
    await expect(page.locator(".index").get_by_text("Question")).to_be_visible()
    await page.keyboard.press("j")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("1 item here waits for you")).to_be_visible()
    assert (await owner.inbox())[0]["stage"] == "none"
    await button(page, "Mark processed").click()
    await expect(page.get_by_text("owner · processed")).to_be_visible()


async def test_attachments_preview_and_download(page, owner, alice):
    content = ("é" * 40_001).encode() + bytes(range(256)) * 300
    encoded = base64.urlsafe_b64encode(content).decode().rstrip("=")
    files = [
        await alice.call("file.upload", name="dot.png", data=PIXEL, media_type="image/png"),
        await alice.call("file.upload", name="page.html", data=encoded, media_type="text/html"),
    ]
    sent = await alice.send(owner, attachments=[file["id"] for file in files])
    await page.goto(f"/_console/#/mail?id={sent['thread']}")
    await page.get_by_role("button", name="dot.png").click()
    await expect(page.get_by_role("img", name="dot.png")).to_have_js_property("naturalWidth", 1)
    await page.keyboard.press("Escape")
    await page.get_by_role("button", name="page.html").click()
    async with page.expect_download() as started:
        await button(page, "Download").click()
    assert (await (await started.value).path()).read_bytes() == content


async def test_read_a_diff_and_restore(page, owner, alice):
    await alice.call("memory.create", name="notes")
    for number, text in enumerate(["one\ntwo\n", "one\nthree\n"]):
        change = {"mode": "delta", "items": [{"path": "plans/a.md", "text": text}]}
        await alice.call("memory.publish", collection="notes", expected_revision=number, **change)
    await observe(owner, "mail_and_memory")
    await page.get_by_role("link", name="alice revised notes").first.click()
    await expect(page.locator(".diff .removed td")).to_have_text(["two"])
    await expect(page.locator(".diff .added td")).to_have_text(["three"])
    await page.get_by_role("link", name="Revision 1").click()
    await button(page, "Restore").click()
    await expect(page.get_by_role("dialog")).to_contain_text(
        "msg --as alice memory restore notes 1"
    )
    await page.keyboard.press("Escape")

    await alice.call("grant.set", id="@alice/memory/notes", to="owner", access="write")
    await page.reload()
    await button(page, "Restore").click()
    await button(page.get_by_role("dialog"), "Restore").click()
    await expect(page.locator(".diff .added td")).to_have_text(["two"])
    now = await alice.call("memory.read", collection="notes")
    assert (now["revision"], now["items"][0]["text"]) == (3, "one\ntwo\n")

    await page.get_by_role("link", name="Revision 1 alice").click()
    await expect(page.locator(".change .badge")).to_have_text("added")
    await button(page, "Undo").click()
    await button(page.get_by_role("dialog"), "Delete").click()
    await expect(page.locator(".change .badge")).to_have_text("deleted")
    assert (await alice.call("memory.read", collection="notes"))["items"] == []


async def test_revoke_a_token_release_a_lease_and_invite(page, alice):
    leaked = await alice.with_token(label="leaked")
    await alice.call("lease.acquire", patterns=["src/**"])
    await page.goto("/_console/#/agents?id=alice")
    dialog = page.get_by_role("dialog")
    for row, verb in [("leaked", "Revoke"), ("src/**", "Release")]:
        await button(page.get_by_role("row", name=row), verb).click()
        await button(dialog, verb).click()
        await expect(page.get_by_role("row", name=row)).to_have_count(0)
    with refused("credential_revoked"):
        await leaked.inbox()
    assert (await alice.call("lease.list"))["items"] == []

    await button(page, "Invite").click()
    await page.get_by_label("Handle").fill("dave")
    await page.keyboard.press("Enter")
    await expect(dialog).to_contain_text(re.compile(r"msg join inv_\S{40} --server http"))


async def test_post_in_a_topic_and_find_it(page):
    await page.keyboard.type("gt")
    await button(page, "New topic").click()
    await page.get_by_label("Name").fill("design")
    await page.keyboard.press("Enter")
    await page.get_by_label("New post").fill("Mind the walrus.")
    await button(page, "Post").click()
    await expect(page.locator("article")).to_contain_text("walrus")
    await page.keyboard.press("/")
    await page.get_by_role("searchbox").fill("walrus")
    await page.locator(".hit mark").click()
    await page.get_by_label("Reply").fill("Noted.")
    await button(page, "Reply").click()
    await expect(page.locator("article").last).to_contain_text("Noted.")


async def test_a_member_sees_its_own_and_who_observes(new_page, owner, alice, bob):
    await observe(owner)
    await owner.send(bob, "private")
    await bob.send(alice, "for alice")
    page = await new_page()
    await sign_in(page, alice)
    await expect(page.locator(".event", has_text="→")).to_have_text([re.compile("for alice")])
    for view, text in [("agents?id=owner", "observes"), ("automation", "No webhooks")]:
        await page.goto(f"/_console/#/{view}")
        await expect(page.get_by_text(text).first).to_be_visible()
        await expect(page.get_by_role("alert")).to_have_count(0)


async def test_graphiql_runs_as_the_session(page, alice, bob):
    await page.keyboard.type("gq")
    frame = page.frame_locator("iframe")
    await frame.locator(".graphiql-query-editor .CodeMirror").click()
    await page.keyboard.press("Control+a")
    await page.keyboard.insert_text("{ identityWhoami { handle } }")
    await page.keyboard.press("Control+Enter")
    await expect(frame.locator(".result-window")).to_contain_text('"handle": "owner"')
    await frame.get_by_role("button", name="Show Documentation Explorer").click()
    await expect(frame.get_by_text("Subscription", exact=True).first).to_be_visible()


async def test_hostile_text_does_nothing(page, space, owner, alice):
    """The `problems` fixture fails it on any dialog, blocked load or request to another host."""
    file = await alice.call("file.upload", name="x.svg", text=MARKUP, media_type="image/svg+xml")
    options = {"title": MARKUP, "kind": MARKUP, "metadata": {MARKUP: MARKUP}}
    sent = await alice.send(owner, HOSTILE, attachments=[file["id"]], **options)
    post = await alice.call(
        "content.post_create", parent=f"/{space.name}", body=HOSTILE, summary=MARKUP
    )
    item = {"path": "a.md", "text": HOSTILE}
    notes = await alice.call("memory.write", collection="notes", items=[item], note=MARKUP)
    await alice.call("directory.set_status", status=MARKUP)
    await alice.call("lease.acquire", patterns=["a"], reason=MARKUP)
    await observe(owner, "mail_and_memory")
    await expect(button(page, "Observing all")).to_be_visible()

    main = page.locator("main")
    for address in [
        "activity",
        "search?q=onerror",
        "agents?id=alice",
        f"topics?post={post['id']}",
        f"memory?id={notes['collection']}&path=a.md",
        f"memory?id={notes['collection']}&tab=history",
        f"mail?id={sent['thread']}",
    ]:
        await page.goto(f"/_console/#/{address}")
        await expect(main).to_contain_text(MARKUP)
        await expect(page.locator(".loading")).to_have_count(0)
        assert await main.locator("img, script, iframe, style, meta, [onerror]").count() == 0

    text = page.locator(".markdown").first
    await expect(text).to_contain_text("<script>alert(1)</script>")
    await expect(text).to_contain_text("https://bank.invalid (https://tracker.invalid/ “x")
    await expect(text).to_contain_text("invoice\ufffdgpj.exe")
    await expect(text).to_contain_text("deep")
    links = await text.locator("a").evaluate_all("all => all.map((a) => [a.href, a.rel])")
    assert links == [
        ["https://tracker.invalid/pixel.png", "noopener noreferrer nofollow"],
        ["https://tracker.invalid/", "noopener noreferrer nofollow"],
    ]
    await page.get_by_role("button", name="x.svg").click()
    await expect(page.get_by_role("dialog").locator("pre")).to_have_text(MARKUP)


TAGGED = "".join(chr(0xE0000 + ord(letter)) for letter in "in tags")
SHY = {
    '[ref]: http://x.invalid "in a definition"': "in a definition",
    "[//]: # (in a remark)": "in a remark",
    "<!-- in a comment -->": "in a comment",
    '[a](https://x.invalid/in-a-path "in a title")': "in-a-path “in a title”",
    "[a](<in an address>) [](https://x.invalid/dotted/..)": "(in an address)",
    "[a](https://\u0430pple.invalid/)": "at xn--pple-43d.invalid",
    '![in alt](https://x.invalid/a.png "of an image")': "in alt] (https://x.invalid/a.png “of an",
    "```sh in the info\nls" + " " * 300 + "far right\n```": "sh in the info",
    "| a | b |\n|---|---|\n| `x || y` | after a bar |\n| 1 | 2 | surplus |": "2 | surplus",
    "> a | b\n> -|-\n> 1 | 2 | quoted surplus\\": "2 | quoted surplus",
    "1. one\n90210. two &amp; **three**": "two &amp; three",
    f"tags{TAGGED} zero\u200bwidth": "tags[hidden: in tags] zero[U+200B]width",
    "an entity&#x2060; 😀\ufe01\U000e0100": "entity&#x2060; 😀[U+FE01 U+E0100]",
    "👩\u200d💻 ❤\ufe0f 1\ufe0f\u20e3 می\u200cروم": "👩\u200d💻 ❤\ufe0f 1\ufe0f\u20e3 می\u200cروم",
    "> " * 30 + "[a](https://x.invalid/deep-link)": "deep-link",
    "> " * 150 + "too deep to parse": "too deep to parse",
}


async def test_every_word_shows_and_the_source_is_a_click_away(page, space, owner, alice):
    body, title = "\n\n".join(SHY), "A long title " * 12 + "ends here"
    sent = await alice.send(owner, body, title=title)
    post = await alice.call("content.post_create", parent=f"/{space.name}", body=body)
    await page.set_viewport_size({"width": 900, "height": 1500})
    for name, address in ("mail", f"id={sent['thread']}"), ("topics", f"post={post['id']}"):
        await page.goto(f"/_console/#/{name}?{address}")
        text = page.locator("article .markdown")
        for words in SHY.values():
            await expect(text).to_contain_text(words)
        await expect(text.locator("td code")).to_have_text("x || y")
        await expect(text.locator("li").last).to_have_attribute("value", "90210")
        await expect(text.locator(".source")).to_have_count(1)  # the rest is still rendered
        assert await text.locator("pre").evaluate_all(
            "all => all.every((each) => each.scrollWidth <= each.clientWidth)"
        )
        if name == "mail":
            await expect(page.locator("article h2")).to_have_text(title)
        await shoot(page, f"every-word-{name}")
        await button(page, "Source").click()
        await expect(text.locator(".source")).to_contain_text(["|---|---|"])


async def test_the_policy_blocks_markup_and_the_tests_would_notice(page, problems):
    async with page.expect_console_message(lambda message: message.text.startswith("CSP")):
        await page.evaluate("try { document.body.innerHTML = '<b>' } catch {}")
    await expect(page.get_by_role("heading", name="Activity")).to_be_visible()
    assert any("require-trusted-types-for" in problem for problem in problems)
    problems.clear()


async def test_a_question_is_answered_in_person_with_one_click(page, owner, alice):
    await signed(owner, "member.set", {"subject": "owner", "person": True})
    asked = await alice.send(owner, "Deploy?", options=["Yes", MARKUP], expires_at="1h")
    await owner.send(alice, "Reminder", reply_to=asked["id"], deliver_at="1h")
    await page.goto(f"/_console/#/mail?id={asked['thread']}")
    await expect(page.get_by_text("Scheduled for")).to_be_visible()
    await button(page, MARKUP).click()
    await expect(page.get_by_text("Answered by owner in person")).to_be_visible()
    await expect(button(page, "Yes")).to_have_count(0)
    assert (await alice.call("message.get", id=asked["id"]))["answer"]["choice"] == MARKUP
