"""The README's way in, with a real `msg serve` that is then restarted."""
# ruff: noqa: F811

import pytest
from playwright.async_api import expect

from tests.support.cli import msg  # noqa: F401


@pytest.fixture
async def server(msg):
    return await msg.serve()


async def test_msg_console_signs_in_and_the_page_outlasts_a_restart(
    msg, server, new_page, problems
):
    made, page = await msg.json("--as", "owner", "console"), await new_page()
    await page.goto(made["url"])
    await page.get_by_label("Code").fill(made["code"])
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("msg connect claude-code")).to_be_visible()
    await page.get_by_role("link", name="Activity").click()
    await expect(page.get_by_text("added @owner")).to_be_visible()
    assert problems == []

    await server.stop()
    await expect(page.get_by_role("status")).to_have_text("Offline")
    await expect(page.get_by_role("alert").first).to_contain_text("did not answer")
    await server.start()
    (await msg("--as", "owner", "send", "owner", "Back again")).ok()
    await expect(page.get_by_text("Back again")).to_be_visible()
    await expect(page.get_by_role("status")).to_have_text("Live")
    await expect(page.get_by_role("alert")).to_have_count(0)
    problems[:] = [each for each in problems if "net::ERR_" not in each and "WebSocket" not in each]
