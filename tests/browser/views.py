"""Every view, empty and full, in light, in dark and on a phone.

With MSG_TEST_SHOTS set to a folder, this saves a picture of each; `light-thread.png` is the
README's.
"""
# ruff: noqa: F811

import pytest
from playwright.async_api import expect

from tests.browser.acts import PHONE, shoot
from tests.browser.scene import HOURS, play, sign_in
from tests.support.agents import Space
from tests.support.console import observe
from tests.support.receivers import new_receiver  # noqa: F401

_DESK = {"viewport": {"width": 1360, "height": 860}, "device_scale_factor": 1.25}
LOOKS = {
    "light": _DESK | {"color_scheme": "light"},
    "dark": _DESK | {"color_scheme": "dark"},
    "phone": PHONE,
}


@pytest.fixture
async def server(new_server):
    return await new_server()


async def check(page, name, address, text):
    await page.goto(f"/_console/#/{address}")
    inside = page.frame_locator("iframe") if address == "graphiql" else page.locator("main")
    await expect(inside.get_by_text(text).filter(visible=True).first).to_be_visible()
    await expect(page.locator(".loading, [role=alert]")).to_have_count(0)
    assert await page.evaluate("document.documentElement.scrollWidth <= visualViewport.width")
    await shoot(page, name)


async def test_empty_views_name_a_command(server, new_page):
    page = await new_page(**LOOKS["light"])
    await page.goto("/_console/")
    await shoot(page, "empty-sign-in")
    await sign_in(page, await (await Space.add(server, "main")).agent("owner", "owner"))
    for view, command in {
        "home": "msg connect claude-code",
        "activity": "msg admin agent add",
        "mail": "msg --as owner send",
        "topics": "msg --as owner topic create",
        "memory": "msg --as owner memory push",
        "search": "msg --as owner search",
        "agents": "msg admin agent add",
        "automation": "msg --as owner webhook subscribe",
    }.items():
        await check(page, f"empty-{view}", view, command)


async def test_full_views(server, new_page, new_receiver):
    server.clock.advance(-(HOURS + 0.5) * 3600)
    scene = await play(await Space.add(server, "main"), await new_receiver())
    server.clock.advance(-server.clock.ahead.total_seconds())
    await observe(scene.owner, "mail_and_memory")
    memory = f"memory?id={scene.collection}"
    for look, options in LOOKS.items():
        page = await new_page(**options)
        await sign_in(page, scene.owner)
        for name, address, text in [
            ("home", "home", "Not yet"),
            ("tasks", "tasks", "Waits for"),
            ("task", f"tasks?id={scene.task}", "Check the backup restore"),
            ("groups", "groups", "builders"),
            ("secrets", "secrets", "message.send"),
            ("storage", "storage", "Memory history"),
            ("trash", "trash", "old-drafts"),
            ("activity", "activity", "not processed"),
            ("mail", "mail?show=mine", "Release 2.4 is ready"),
            ("thread", f"mail?id={scene.thread}", "coder · received"),
            ("topic", f"topics?id={scene.topic}", "One retry policy"),
            ("post", f"topics?post={scene.post}", "if the cap is a setting"),
            ("files", f"{memory}&path=design/retries.md", "Open questions"),
            ("history", f"{memory}&tab=history&revision=3", "twice as long"),
            ("search", "search?q=retry", "design/retries.md"),
            ("agents", "agents", "Planning release 2.4"),
            ("agent", "agents?id=coder", "CI runner"),
            ("automation", "automation", "failed"),
            ("graphiql", "graphiql", "activityThreads"),
        ]:
            await check(page, f"{look}-{name}", address, text)
        await page.goto("/_console/#/mail")
        await page.keyboard.press("c")
        await expect(page.get_by_role("dialog").get_by_label("To", exact=True)).to_be_focused()
        await shoot(page, f"{look}-compose")
