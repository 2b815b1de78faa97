"""Getting to a passage, a file by its name, and one file's past."""

from playwright.async_api import expect

from tests.browser.acts import PHONE, shoot, visit
from tests.browser.scene import sign_in
from tests.support.memory import publish

PASSAGE = "Пароль от шлюза: the **gateway** allows `17` attempts."
# The words that are marked, and whether the first of them is the thing on screen at its place.
_MARKED = """() => {
    const words = [...(CSS.highlights.get("word") ?? [])];
    const { x, y, height } = words[0]?.getBoundingClientRect() ?? {};
    const seen = words.length && document.elementFromPoint(x + 2, y + height / 2);
    return seen && seen === words[0].startContainer.parentElement && words.map(String);
}"""


def long_text(sections):
    filler = [
        f"## Часть {n} 🙂\n\n1. Nothing of note\n2. Ещё [пункт](https://a.test)\n\n"
        for n in range(sections)
    ]
    return "".join([*filler, f"## Limits\n\n{PASSAGE}\n\n", *filler[:30]])


async def marked(page):
    return await (await page.wait_for_function(_MARKED)).json_value()


async def test_a_hit_opens_at_its_words(new_page, owner, alice):
    await alice.send(owner, long_text(150))
    await alice.call("content.post_create", parent=f"/{alice.space.name}", body=long_text(150))
    await alice.call("task.create", to=["owner"], title="Tune it", body=long_text(150))
    await owner.call("file.upload", name="log.txt", text=long_text(900))
    await owner.call("file.upload", name="short.txt", text=long_text(100))
    await owner.call("memory.create", name="notes")
    await publish(owner, 0, {"a.md": long_text(150).replace("\n", "\r\n")})
    page = await new_page(**PHONE)
    await sign_in(page, owner)
    question = "search?q=How many attempts does the gateway allow%3F"

    places = [("MESSAGE", 0), ("POST", 0), ("TASK", 0), ("FILE", 0), ("FILE", 1), ("MEMORY", 0)]
    for kind, place in places:
        await visit(page, f"{question}&type={kind}")
        hit = page.locator(".hit").filter(has_text="Пароль от шлюза").nth(place)
        await expect(hit).to_be_visible()
        await shoot(page, "phone-passages")
        await hit.click()
        assert await marked(page) == ["gateway", "allow", "attempts"], kind
        await shoot(page, f"phone-found-{kind}-{place}")
        await page.keyboard.press("Escape")

    await publish(owner, 1, {"a.md": long_text(170)})  # the link's place is now wrong
    await page.reload()
    assert await marked(page) == ["attempts"]


async def test_a_file_by_a_part_of_its_name_and_its_own_history(page, owner):
    notes = await owner.call("memory.create", name="notes")
    crowd = {f"a/{number}.md": "" for number in range(250)}
    await publish(owner, 0, crowd | {"z/Отчёт за год.md": "first\n"})
    await publish(owner, 1, {"a/0.md": "other"})
    await publish(owner, 2, {"z/Отчёт за год.md": "second\n"})
    await visit(page, f"memory?id={notes['id']}")
    await page.get_by_label("Filter files").press_sequentially("отчёт")
    files = page.locator(".tree a.leaf")
    await expect(files).to_have_count(1)
    await publish(owner, 3, {"b/отчёт.md": ""})
    await expect(files).to_have_count(2)
    await files.last.click()
    await shoot(page, "filter")
    await page.get_by_role("link", name="Its versions").click()
    await expect(page.locator(".row .number")).to_have_text(["3", "1"])
    await expect(page.locator(".diff td")).to_have_text(["first", "second"])
    await page.locator(".row .number").last.click()
    await expect(page.locator(".diff td")).to_have_text(["first"])
    await shoot(page, "file-history")
