"""The first screen: what waits for a person's decision, and deciding it there."""
# ruff: noqa: F811

import re

from playwright.async_api import expect

from tests.browser.acts import PHONE, button, lose_next_answer, shoot, visit
from tests.browser.scene import LONG_HANDLE, SECRET, leak, sign_in
from tests.support.agents import refused
from tests.support.receivers import new_receiver, settle  # noqa: F401
from tests.support.tasks import claim, update

# A tab in the background, and a record of its notifications.
ELSEWHERE = """() => {
    document.hasFocus = () => false;
    Object.defineProperty(document, "hidden", { value: true });
    window.told = [];
    window.Notification = class extends Notification {
        constructor(title, options) { super(title, options); told.push(options.body); }
    };
}"""


def card(page, text):
    return page.locator("main article").filter(has_text=text)


async def ask(asker, body):
    return (await asker.call("message.send", to=["owner"], body=body, options=["Yes", "No"]))["id"]


async def test_a_question_is_answered_once_while_more_arrive(page, owner, alice, bob):
    first, second = await ask(alice, "Deploy 2*3*4?"), await ask(bob, "Drop the table?")
    await alice.send(owner, "Pause bob!", title="@bob loops", kind="loop.suspected")  # a forgery
    await visit(page, "")
    await expect(page).to_have_title("(3) Needs you · Restante")
    await expect(card(page, "1 item waits in your mail")).to_be_visible()
    await expect(button(page, "Pause bob")).to_have_count(0)

    await lose_next_answer(page)
    yes = button(card(page, "Deploy 2*3*4?"), "Yes")
    await yes.click()
    await ask(alice, "And the cache?")
    await expect(page.locator("main article")).to_have_text(
        [re.compile(text) for text in ("Drop the table", "And the cache", "1 item waits")]
    )
    replies = [item["message"] for item in await alice.inbox(pending=True)]
    assert [reply["choice"] for reply in replies] == ["Yes"]
    assert (await alice.call("message.get", id=first))["answer"]["choice"] == "Yes"

    # The next question moves under the pointer, where a click must not answer it.
    await page.evaluate("""() => new MutationObserver(() => {
        const [card] = document.querySelectorAll("main article");
        if (card.textContent.includes("Drop")) return;
        window.clicks ??= getComputedStyle(card).pointerEvents;
    }).observe(document.querySelector(".cards"), { childList: true })""")
    await button(card(page, "Drop the table?"), "No").click()
    await expect(page).to_have_title("(2) Needs you · Restante")
    assert await page.evaluate("clicks") == "none"
    assert (await bob.call("message.get", id=second))["answer"]["choice"] == "No"


async def test_a_hidden_tab_counts_and_notifies_of_what_is_new(new_page, owner, alice):
    await ask(alice, "Old news?")
    page = await new_page(permissions=["notifications"])
    await sign_in(page, owner)
    await visit(page, "home")
    await button(page, "Notify me").click()
    await expect(button(page, "Stop notifying")).to_be_visible()
    await visit(page, "mail")
    await expect(page).to_have_title("(1) Mail · Restante")
    await page.evaluate(ELSEWHERE)
    await ask(alice, "Выпускать?")
    await expect(page).to_have_title("(2) Mail · Restante")
    assert await page.evaluate("told") == ["alice asks: Выпускать?"]


async def test_agents_that_misbehave_are_dealt_with_on_a_phone(new_page, space, owner, bob):
    runaway = await space.agent(LONG_HANDLE)
    for _ in range(25):
        await runaway.send(bob)
        await bob.send(runaway)
    await owner.call("member.set", subject="bob", daily_writes=1)
    await bob.send(runaway)
    await leak(owner, runaway)
    page = await new_page(**PHONE)
    await sign_in(page, owner)
    await page.get_by_label("3 waiting for you").click()

    await button(page, f"Pause {LONG_HANDLE}").click()
    await expect(button(page, f"Resume {LONG_HANDLE}")).to_be_visible()
    with refused("subject_paused"):
        await runaway.send(bob)
    await expect(page.locator("main")).not_to_contain_text(SECRET)
    assert await page.locator("main .body").evaluate("e => e.scrollWidth <= e.clientWidth")
    await shoot(page, "phone-misbehaving")

    await button(page, "Change its budget…").click()
    await page.get_by_label("At most").fill("")
    await button(page, "Save").click()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await bob.send(runaway)
    for text in ("keep answering", "spent its budget", "tried to store a secret in 1 write"):
        await button(card(page, text), "Dismiss").click()
        await expect(card(page, text)).to_have_count(0)
    await page.reload()
    await expect(page.get_by_text("Nothing needs you")).to_be_visible()


async def test_stuck_tasks_are_answered_reopened_and_given_time(page, owner, alice, bob):
    async def held(maker, title, **fields):
        id = (await maker.call("task.create", title=title, to=["alice"], **fields))["id"]
        await claim(alice, id=id)
        return id

    asking, failed = await held(owner, "Перевести счета"), await held(owner, "Migrate")
    late = await held(bob, "Report", due_at="2020-01-01T00:00:00Z")
    await update(alice, asking, "needs_input", note="Which currency?")
    await update(alice, failed, "failed", note="The disk is full.")
    await update(alice, await held(bob, "Not for the owner"), "needs_input", note="For bob")
    await visit(page, "home")
    await expect(page).to_have_title("(3) Needs you · Restante")

    await button(card(page, "Which currency?"), "Answer…").click()
    await page.get_by_role("textbox", name="Answer").fill("Euros")
    await lose_next_answer(page)
    await button(page, "Answer and resume").click()
    await expect(page.get_by_role("alert")).to_contain_text("did not answer")
    await button(page, "Answer and resume").click()
    await expect(page.get_by_text("Nothing was done twice")).to_be_visible()
    task = await alice.call("task.get", id=asking)
    assert (task["state"], task["note"]) == ("working", "Euros")

    await button(card(page, "was due"), "Give more time…").click()
    await button(page, "Save").click()
    await expect(page).to_have_title("(1) Needs you · Restante")
    assert not (await bob.call("task.get", id=late))["overdue"]

    # Someone else reopens it first, and the new attempt must not be taken from its worker.
    await button(card(page, "The disk is full."), "Reopen…").click()
    await update(owner, failed, "ready")
    await claim(alice, id=failed)
    await button(page, "Reopen").click()
    await expect(page.get_by_role("alert")).to_contain_text("has changed since you saw it")
    assert (await alice.call("task.get", id=failed))["state"] == "working"


async def test_a_failing_webhook_is_stopped(page, new_page, space, owner, alice, new_receiver):
    receiver = await new_receiver()
    await space.root("root.outbound_allow", origin=receiver.origin)
    await alice.call("webhook.subscribe", url=receiver.url, format="text")
    receiver.script = [503] * 20
    await alice.send(alice)
    await settle(space.server)
    await ask(alice, "Seen with any ceiling?")

    narrow = await new_page()  # which may read neither webhooks, tasks nor the audit
    operations = ["identity.*", "directory.*", "activity.*", "inbox.*", "message.*"]
    token = (await owner.with_token(ceiling={"operations": operations})).token
    await narrow.add_init_script(f"sessionStorage['restante.token'] = '{token}'")
    await visit(narrow, "home")
    await expect(narrow).to_have_title("(1) Needs you · Restante")

    await visit(page, "home")
    await button(card(page, "It answered HTTP 503."), "Stop").click()
    await button(page.get_by_role("dialog"), "Stop").click()
    await expect(page).to_have_title("(1) Needs you · Restante")
