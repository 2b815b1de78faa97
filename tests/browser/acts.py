"""What the browser tests do to a page."""

import asyncio
import os
from pathlib import Path

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
_WRITES = "**/-/graphql"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def visit(page, address):
    await page.goto(f"/_console/#/{address}")


async def shoot(page, name):
    if folder := os.environ.get("MSG_TEST_SHOTS"):
        await page.screenshot(path=Path(folder, f"{name}.png"))


async def stop_polling(page):
    """From now on only the subscription can bring news."""
    await page.add_init_script("window.setInterval = () => 0")
    await page.reload()


async def lose_next_answer(page):
    """The server commits the next write, and the page never learns of it."""

    async def lose(route):
        await route.fetch()
        await route.fulfill(body="cut off")

    await page.route(_WRITES, lose, times=1)


async def hold_next_answer(page):
    """The next write's answer waits until the returned event is set."""
    release = asyncio.Event()

    async def hold(route):
        response = await route.fetch()
        await release.wait()
        await route.fulfill(response=response)

    await page.route(_WRITES, hold, times=1)
    return release
