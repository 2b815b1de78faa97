import os
import shutil
from contextlib import AsyncExitStack

import pytest

from tests.browser.scene import sign_in

_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_PATIENCE = 60_000  # milliseconds; some changes show only with the console's poll, every 15 s
# A page's own report of what its policy blocked, in case the browser's log misses one.
_REPORT = """addEventListener("securitypolicyviolation",
    (event) => console.error("CSP", event.violatedDirective, event.blockedURI))"""


@pytest.fixture(scope="session")
async def browser():
    from playwright.async_api import async_playwright, expect

    path = os.environ.get("MSG_TEST_CHROMIUM") or shutil.which("chromium")
    assert path, "Install Chromium, or set MSG_TEST_CHROMIUM to it."
    expect.set_options(timeout=_PATIENCE)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path, args=_FLAGS)


@pytest.fixture
def problems():
    """Errors of any page, and requests to any other host. A test must end with none."""
    found = []
    yield found
    assert found == []


@pytest.fixture
async def new_page(browser, server, problems):
    async def stay_home(route):
        problems.append(f"asked for {route.request.url}")
        await route.abort()

    def on_log(message):
        if message.type in ("error", "warning"):
            problems.append(message.text)

    def on_dialog(dialog):
        problems.append(f"dialog {dialog.message}")
        return dialog.dismiss()

    async with AsyncExitStack() as stack:

        async def make(**options):
            context = await browser.new_context(base_url=server.url, **options)
            stack.push_async_callback(context.close)
            context.set_default_timeout(_PATIENCE)
            await context.add_init_script(_REPORT)
            await context.route(lambda url: not url.startswith(f"{server.url}/"), stay_home)
            context.on("console", on_log)
            context.on("weberror", lambda failure: problems.append(failure.error.stack))
            context.on("dialog", on_dialog)
            return await context.new_page()

        yield make


@pytest.fixture
async def owner(space):
    return await space.agent("owner", "owner")


@pytest.fixture
async def page(new_page, owner):
    page = await new_page()
    await sign_in(page, owner)
    return page
