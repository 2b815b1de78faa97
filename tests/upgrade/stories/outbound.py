def webhooks(space):
    uma, val = space.agents("uma", "val")
    receiver, wait_for = space.receiver, space.installation.wait_for
    paths = [f"/{space.name}/{name}" for name in ("now", "later", "stopped")]
    now, later, stopped = paths

    def subscribe(agent, path):
        webhook = agent("webhook.subscribe", url=receiver.origin + path)
        receiver.secrets[path] = webhook["secret"]
        return webhook["id"]

    def heard(path):
        return [event["data"]["resource"] for event in receiver.accepted[path]]

    webhook = subscribe(uma, now)
    uma("webhook.stop", id=subscribe(uma, stopped))
    subscribe(token := val.with_token(), later)
    sent = [space.owner("message.send", to=["uma", "val"], body=body)["id"] for body in "ab"]

    def logged():
        return sum(
            entry["event_id"].count("_i_") for entry in uma("webhook.log", id=webhook)["items"]
        )

    wait_for(lambda: logged() == 2 and receiver.put_off[later], "the first events")
    uma.remember_pages("webhook.list")
    uma.remember_pages("webhook.log", id=webhook)
    yield
    sent.append(space.owner("message.send", to=["uma", "val"], body="c")["id"])
    wait_for(lambda: sent[-1] in heard(now) and sent[-1] in heard(later), "the later events")
    assert (heard(now), heard(later), heard(stopped)) == (sent, sent, [])
    assert receiver.accepted[later][0] == receiver.put_off[later][0]
    val("identity.revoke", credential_id=token("identity.whoami")["credential_id"])
    assert val("webhook.list")["items"][0]["stop_reason"] == "unauthorized"


def jobs(space):
    wes, xia = space.agents("wes", "xia")
    wait_for = space.installation.wait_for

    def run(agent, word):
        return agent("tool.run", id="echo", arguments={"word": word, "in": space.name})["job_id"]

    def result(agent, job):
        return wait_for(lambda: agent("job.get", id=job).get("result"), "a job's result")

    for word in ("one", "two"):
        result(wes, done := run(wes, word))
    waiting = run(xia, "later")
    wait_for(lambda: xia("job.get", id=waiting)["status"] == 429, "a first attempt")
    wes.remember_pages("job.list")
    wes.remember("tool.list")
    yield
    assert result(wes, done) == {"word": "two", "in": space.name}
    assert result(xia, waiting) == {"word": "later", "in": space.name}
    assert result(xia, run(xia, "new")) == {"word": "new", "in": space.name}
