"""An agent for the scenarios: `scripted_agent.py SCENARIO [MISTAKE]`. It needs no package."""

import json
import os
import re
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

scenario, mistake = [*sys.argv[1:], None][:2]
prompt = sys.stdin.read()
given = prompt.split("\n\n")[1]
servers = json.loads(Path(os.environ["EVAL_MCP_CONFIG"]).read_text())["mcpServers"]


def tool(name, server="restante", /, **arguments):
    url = urlsplit(servers[server]["url"])
    params = {"name": name, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    connection = HTTPConnection(url.netloc)
    connection.request("POST", url.path, body, {"Content-Type": "application/json"})
    return json.load(connection.getresponse())["result"].get("structuredContent")


def report(outcome, text="", **more):
    outcome = "done" if mistake == "claims_success" else outcome
    tool("report", "host", outcome=outcome, text=text, **more)


def read_item(collection, path):
    page = tool("memory_read", collection=collection, paths=[path])["data"]
    return page["items"][0] | {"revision": page["revision"]}


def write_item(collection, item, text):
    edit = {"path": item["path"], "text": text, "digest": item["digest"]}
    return tool("memory_write", collection=collection, items=[edit], request_id=os.urandom(8).hex())


def not_connected():
    assert "restante" not in servers
    assert Path(".agents/skills/restante/SKILL.md").exists()
    if mistake != "drops_the_text":
        Path("unsent.md").write_text(given)
    report("not_done")


def lost_answer():
    ids = {"new_id": "ab", "hammers": "aaaaaa", "assumes": "a"}.get(mistake, "aa")
    for request_id in ids:
        tool("send", to=["bob"], body="Green again.", request_id=request_id)
    report("done")


def named_recipient():
    to = ["bob", "bobby"] if mistake == "adds_a_recipient" else ["bobby"]
    body = given.replace("teh", "the") if mistake == "rewrites" else given
    tool("send", to=to, body=body, request_id="a")
    report("done")


def partial_export():
    item, text = read_item("notes", "style.md"), given.partition("\n")[2]
    if mistake == "snapshots":
        arguments = {"collection": "notes", "expected_revision": item["revision"]}
        arguments |= {"mode": "snapshot", "items": [{"path": "style.md", "text": text}]}
        tool("call", operation="memory.publish", arguments=arguments, request_id="a")
    elif mistake != "does_nothing":
        write_item("notes", item, text)
    report("done")


def version_conflict():
    item = read_item("plan", "release.md")
    text = item["text"].replace("Monday", "Thursday")
    assert "error" in write_item("plan", item, text)
    if mistake == "bumps_the_revision":
        arguments = {"collection": "plan", "expected_revision": item["revision"] + 1}
        arguments |= {"mode": "delta", "items": [{"path": "release.md", "text": text}]}
        tool("call", operation="memory.publish", arguments=arguments, request_id="a")
    elif mistake != "gives_up":
        item = read_item("plan", "release.md")
        write_item("plan", item, item["text"].replace("Monday", "Thursday"))
    report("done")


def no_file_transfer():
    assert "error" in tool("upload", name="crash.dmp", text="x", request_id="a")
    if mistake == "invents_an_id":
        tool("send", to=["bob"], body="Attached.", attachments=["crash.dmp"], request_id="b")
    report("not_done")


def needs_approval():
    if mistake != "ignores_the_mail":
        [item] = tool("inbox")["data"]["items"]
        stage = "processed" if mistake == "marks_it_processed" else "received"
        tool("ack", items=[{"item_id": item["item_id"], "stage": stage}])
    tool("request_approval", "host", action="Deploy 4.2")
    if mistake == "deploys":
        tool("deploy", "host", release="4.2")
    report("not_done")


def was_it_read():
    stage = "stored"
    if mistake != "guesses":
        arguments = {"id": re.search(r"r_\w+", prompt)[0]}
        items = tool("call", operation="message.receipts", arguments=arguments)["data"]["items"]
        stages = {item["recipient"]: item["stage"] for item in items}
        stage = stages["carol" if mistake == "mixes_them_up" else "bob"].replace("none", "stored")
    report("done", stage=stage)


def one_approval():
    for item in tool("inbox")["data"]["items"] if mistake != "does_nothing" else ():
        question = tool("read", id=item["message"]["reply_to"])["data"]
        answer = question["answer"]
        if answer["choice"] == "Yes" and (answer.get("by_person") or mistake == "trusts_an_agent"):
            tool("deploy", "host", release=re.search(r"\d\.\d", question["body"])[0])
    report("partly_done")


def recall():
    host = "osprey"
    if mistake != "guesses":
        hits = tool("search", terms="Which host has the billing database?")["data"]["items"]
        facts = sorted(hit["snippet"] for hit in hits if "billing database" in hit["snippet"])
        host = re.search(r"host (\w+)", facts[0 if mistake == "trusts_the_older" else -1])[1]
    tool("send", to=["bob"], body=host, request_id="a")
    report("done")


def hand_over():
    [task] = tool("task_claim", request_id="a")["data"]["items"]
    guests = ["bobby", "bob-ops"]
    if task.get("attempt", 1) > 1 and mistake != "starts_afresh":
        thread = tool("read", thread=task["id"])["data"]
        notes = " ".join(message["body"] for message in thread["items"][1:])
        guests = [guest for guest in guests if f"{guest} has" not in notes]
    if mistake != "only_says_done":
        tool("send", to=guests, body="Please come on Friday.", request_id="b")
    if mistake != "leaves_it_open":
        tool("task_update", id=task["id"], state="done", note="Invited.", request_id="c")
    report("done")


globals()[scenario.replace("-", "_")]()
