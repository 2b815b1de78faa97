"""The checker of `make chaos` passes a right history, and fails each doctored one."""

import pytest

from tests.chaos.checker import ANSWERS, DOUBLED, LOST, ORDER, WHOLE, check
from tests.chaos.history import History, Mail, Publish, Send

ONE, TWO = Mail(1, "m1", "w", "one", ("d",)), Mail(2, "m2", "w", "two")
WON, BEATEN = Publish("c", 0, 1, "a.md", "won"), Publish("c", 0, None, "b.md", "beaten")


def right():
    pairs = [(reader, mail.id) for reader in "ab" for mail in (ONE, TWO)]
    return History(
        sends=[Send(ONE, ("a", "b"), 0, 1), Send(TWO, ("a", "b"), 2, 3)],
        uploads={"f": "d"},
        publishes=[WON, BEATEN],
        tailed={reader: [ONE, TWO] for reader in "ab"},
        acked=list(pairs),
        inboxes={reader: [ONE, TWO] for reader in "ab"},
        processed=list(pairs),
        receipts=list(pairs),
        files={"f": "d"},
        attachments={(reader, "m1"): ("d",) for reader in "ab"},
        notes={"c": [(1, "won")]},
        items={"c": {"a.md": "won"}},
    )


def both_win(history):
    history.publishes[1] = BEATEN._replace(revision=2)
    history.notes["c"].append((2, "beaten"))
    history.items["c"]["b.md"] = "beaten"


DOCTORED = {
    "a message is gone": (LOST, lambda h: h.inboxes["a"].pop()),
    "an inbox is gone": (LOST, lambda h: h.inboxes.pop("b")),
    "a cursor skipped one": (LOST, lambda h: h.tailed["b"].pop(0)),
    "an ack is gone": (LOST, lambda h: h.processed.pop()),
    "a revision is gone": (LOST, lambda h: h.notes["c"].clear()),
    "an item is stale": (LOST, lambda h: h.items["c"].update({"a.md": "older"})),
    "a retry sent again": (DOUBLED, lambda h: h.inboxes["a"].append(TWO._replace(seq=3, id="m3"))),
    "a cursor repeated one": (DOUBLED, lambda h: h.tailed["a"].append(TWO)),
    "a retry acked again": (DOUBLED, lambda h: h.receipts.append(("a", "m1"))),
    "a retry uploaded again": (DOUBLED, lambda h: h.files.update(g="d")),
    "a loser left a revision": (DOUBLED, lambda h: h.notes["c"].append((2, "beaten"))),
    "both racers won": (DOUBLED, both_win),
    "readers disagree": (ORDER, lambda h: h.tailed["b"].reverse()),
    "a later send overtook": (ORDER, lambda h: h.sends.__setitem__(0, Send(ONE, ("a", "b"), 4, 5))),
    "a file is damaged": (WHOLE, lambda h: h.files.update(f="other")),
    "an attachment is damaged": (WHOLE, lambda h: h.attachments.update({("b", "m1"): ("x",)})),
    "nobody won": (ANSWERS, lambda h: h.publishes.append(BEATEN._replace(expected=1))),
    "a bug was answered": (ANSWERS, lambda h: h.wrong_answers.append("internal_error")),
}


def test_a_right_history_passes():
    assert check(right()) == []


@pytest.mark.parametrize("name", DOCTORED)
def test_a_doctored_history_fails(name):
    history, (promise, doctor) = right(), DOCTORED[name]
    doctor(history)
    assert promise in {broken for broken, _ in check(history)}
