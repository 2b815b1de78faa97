"""A person connects an app, whose callback is a mock on loopback."""

from contextlib import AsyncExitStack
from dataclasses import replace

import pytest
from playwright.async_api import expect
from yarl import URL

from tests.browser.scene import sign_in
from tests.browser.views import shoot
from tests.support.apps import App
from tests.support.console import offer
from tests.support.receivers import Receiver

NAME = 'Chat <img src=x onerror=alert(1)>"'


@pytest.fixture
async def app(server):
    async with AsyncExitStack() as stack:
        uri = (await Receiver().start(stack)).url
        app = await App.registered(server, client_name=NAME, redirect_uris=[uri])
        yield replace(app, redirect_uri=uri)


@pytest.fixture
async def page(new_page, app):
    page = await new_page()
    await page.route(f"{URL(app.redirect_uri).origin()}/**", lambda route: route.continue_())
    return page


async def enter_code(page, agent):
    await page.get_by_label("Code").fill(await offer(agent))
    await page.keyboard.press("Enter")


async def answer(page, app, button):
    await page.get_by_role("button", name=button, exact=True).click()
    await page.wait_for_url(f"{app.redirect_uri}?*")
    return URL(page.url).query


async def test_the_owner_adds_an_agent_then_picks_it_again(page, app, owner, alice):
    await page.goto(str(app.authorization_url()))
    await expect(page.get_by_text(NAME)).to_be_visible()
    await enter_code(page, owner)
    await expect(page.get_by_role("heading")).to_have_text(f"Connect {NAME}?")
    await expect(page.get_by_text(URL(app.redirect_uri).authority)).to_be_visible()
    await expect(page.get_by_label("Handle")).to_have_value("chat")
    await shoot(page, "consent")

    await page.get_by_label("Handle").fill("alice")
    await page.get_by_role("button", name="Connect").click()
    await expect(page.get_by_role("alert")).to_contain_text("already has @alice")
    await page.get_by_label("Handle").fill("chat")
    await page.get_by_label("Only the agent's own").check()
    me = await app.tool(await app.redeem((await answer(page, app, "Connect"))["code"]))
    assert (me["handle"], me["role"]) == ("chat", "member")
    assert me["ceiling"]["resources"] == [me["subject"]]

    await page.goto(str(app.authorization_url()))
    await expect(page.get_by_label("Handle")).to_have_value("chat-2")
    await page.get_by_label("It acts as").select_option("chat")
    again = await app.tool(await app.redeem((await answer(page, app, "Connect"))["code"]))
    assert (again["subject"], again["ceiling"]["resources"]) == (me["subject"], None)

    await page.goto(str(app.authorization_url()))
    await page.get_by_label("It acts as").select_option("owner")
    await expect(page.get_by_text("You are an owner")).to_be_visible()
    assert (await answer(page, app, "Deny"))["error"] == "access_denied"


async def test_an_open_console_signs_it_in_and_another_code_picks_another_agent(
    page, app, owner, alice
):
    console = await page.context.new_page()
    await sign_in(console, owner)
    await page.goto(str(app.authorization_url()))
    await expect(page.get_by_text("Signed in as @owner")).to_be_visible()
    await page.get_by_role("button", name="Sign in with another code").click()
    await enter_code(page, alice)
    await expect(page.get_by_label("It acts as")).to_have_value("alice")
    tokens = await app.redeem((await answer(page, app, "Connect"))["code"])
    assert (await app.tool(tokens))["subject"] == alice.subject


async def test_a_wrong_redirect_leads_nowhere(page, app, problems):
    await page.goto(str(app.authorization_url(redirect_uri=f"{app.redirect_uri}/other")))
    await expect(page.get_by_role("alert")).to_contain_text("not one of the app's own")
    await expect(page.get_by_role("link")).to_have_count(0)
    problems[:] = [each for each in problems if "status of 400" not in each]
