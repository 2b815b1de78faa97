"""A person's everyday jobs in the console, while the agent alice works too."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import boto3
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.support.wait import WebDriverWait

from restante.app.client import Client

scratch = Path(sys.argv[1])
FILE_NAME, FILE_BYTES = "отчёт за год.bin", os.urandom(1_300_000)  # a transfer of two parts
LOSE_NEXT_ANSWER = """
const real = window.fetch;
window.fetch = async (url, request) => {
  const answer = await real(url, request);
  if (!String(request.body).includes("messageSend")) return answer;
  window.fetch = real;
  throw new TypeError("cut off");
};"""
# Mail would also come by polling, which needs nothing of the proxy.
NOTE_WEBSOCKET_NEWS = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (frame) {
  this.addEventListener("message", ({ data }) => (window.heard ||= data.includes('"next"')));
  send.call(this, frame);
};"""
MARKED_WORDS = "return [...(CSS.highlights.get('word') ?? [])].map(String)"


def open_firefox() -> Firefox:
    options = FirefoxOptions()
    options.binary_location = str(Path(str(shutil.which("firefox"))).resolve())
    options.add_argument("-headless")
    options.accept_insecure_certs = True  # the proxy's certificate is made for this run
    options.enable_bidi = True
    options.set_preference("network.dns.disabled", True)  # so it reaches only localhost
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(scratch / "downloads"))
    log = str(scratch / "firefox.log")
    return Firefox(options, FirefoxService(shutil.which("geckodriver"), log_output=log))


def until(condition: Any, what: str) -> Any:
    wait = WebDriverWait(browser, 40, 0.1, [StaleElementReferenceException])
    return wait.until(lambda _: condition(), what)


def find(selector: str, text: str = "") -> Any:
    def match() -> Any:
        found = browser.find_elements("css selector", selector)
        return next((each for each in found if text in each.text), None)

    return until(match, f"No {selector} with {text!r}")


def shoot(name: str) -> None:
    if folder := os.environ.get("MSG_TEST_SHOTS"):
        browser.save_screenshot(f"{folder}/firefox-{name}.png")


def sign_in() -> None:
    printed = subprocess.check_output([".venv/bin/msg", "--as", "owner", "--json", "console"])
    offer = json.loads(printed)
    assert offer["url"].startswith("https://")
    browser.get(offer["url"])
    browser.execute_script(NOTE_WEBSOCKET_NEWS)
    find(".gate input").send_keys(offer["code"], Keys.ENTER)
    find("nav a", "Mail").click()
    find(".empty", "No mail yet")


def receive_mail() -> None:
    alice.call("message.send", {"to": ["owner"], "title": "Отчёт", "body": "Send `2*3*4` **now**"})
    find("a.row", "Отчёт").click()
    find("article", "Send 2*3*4 now")

    def hears_a_post() -> Any:
        alice.call("content.post_create", {"parent": "/main", "body": "News"})
        return browser.execute_script("return window.heard")

    until(hears_a_post, "No news over the WebSocket")


def reply_with_a_file_through_a_reload_and_a_lost_answer() -> None:
    (scratch / FILE_NAME).write_bytes(FILE_BYTES)
    find(".composer textarea").send_keys("Вот он")
    find(".composer input[type=file]").send_keys(str(scratch / FILE_NAME))
    find(".composer .chip", "1.3 MB")
    browser.refresh()
    find(".composer .chip", FILE_NAME)
    assert find(".composer textarea").get_property("value") == "Вот он"

    browser.execute_script(LOSE_NEXT_ANSWER)
    find(".composer button", "Send").click()
    find("[role=alert]", "The server did not answer")
    shoot("lost-answer")
    browser.refresh()
    find(".composer button", "Send").click()
    find(".remark", "Nothing was done twice")
    items = alice.call("inbox.read", {"pending": True})["items"]
    assert [(each["message"]["body"], len(each["message"]["attachments"])) for each in items] == [
        ("Вот он", 1)
    ]


def download() -> None:
    find("article .chip", FILE_NAME).click()
    find("dialog button", "Download").click()
    saved = scratch / "downloads" / FILE_NAME
    until(lambda: saved.exists() and saved.read_bytes() == FILE_BYTES, "No whole download")
    find("dialog [aria-label=Close]").click()
    store = boto3.client("s3", endpoint_url=os.environ["MSG_S3_ENDPOINT"])
    objects = store.list_objects_v2(Bucket=os.environ["MSG_S3_BUCKET"])["Contents"]
    assert sum(each["Size"] for each in objects) >= len(FILE_BYTES)


def find_and_edit_memory() -> None:
    def edit(**change: str) -> None:
        alice.call("memory.write", {"collection": "notes", "items": [{"path": "a.md", **change}]})

    text = "# Plan\r\n\r\nShip on Monday.\r\n\r\nThe gateway retries.\r\n\r\nEnd\r\n"
    edit(text=text)
    alice.call("grant.set", {"id": "@alice/memory/notes", "to": "owner", "access": "write"})
    find("nav a", "Search").click()
    find("input[type=search]").send_keys("gateway")
    find(".hit").click()
    until(lambda: browser.execute_script(MARKED_WORDS) == ["gateway"], "No marked word")
    shoot("found")

    find(".subbar a", "Edit").click()
    find(".editor textarea").send_keys("Моя строка")
    edit(old="Monday", new="Friday")
    find(".conflict", "Friday")
    shoot("conflict")
    find(".conflict button", "Add this to my text").click()
    find(".editor button", "Save").click()
    find(".document", "Моя строка")
    [item] = alice.call("memory.read", {"collection": "notes"})["items"]
    assert item["text"] == text.replace("Monday", "Friday") + "Моя строка"


with Client(profile="alice") as alice, open_firefox() as browser:
    errors: list[Any] = []
    browser.script.add_javascript_error_handler(errors.append)
    try:
        sign_in()
        receive_mail()
        reply_with_a_file_through_a_reload_and_a_lost_answer()
        download()
        find_and_edit_memory()
    finally:
        shoot("end")
    assert not errors, [vars(each) for each in errors]
