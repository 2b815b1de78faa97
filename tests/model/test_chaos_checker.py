"""The checker of `make chaos` passes a right history, and fails each doctored one."""

import pytest

from tests.chaos.checker import ANSWERS, DOUBLED, EARLY, HOLDER, LOST, ORDER, WHOLE, check
from tests.chaos.history import Claim, Finish, History, Mail, Publish, Scheduled, Send, Stored

ONE, TWO = Mail(1, "m1", "w", "one", ("d",)), Mail(2, "m2", "w", "two")
LATE, WITHDRAWN = Mail(5, "m5", "w", "late"), Mail(4, "m4", "w", "withdrawn")
WON, BEATEN = Publish("c", 0, 1, "a.md", "won"), Publish("c", 0, None, "b.md", "beaten")


def right():
    pairs = [(reader, mail.id) for reader in "ab" for mail in (ONE, TWO)]
    return History(
        sends=[Send(ONE, ("a", "b"), 0, 1), Send(TWO, ("a", "b"), 2, 3)],
        uploads={"f": "d"},
        publishes=[WON, BEATEN],
        tailed={reader: [ONE, TWO] for reader in "ab"} | {"c": [LATE]},
        acked=list(pairs),
        inboxes={reader: [ONE, TWO] for reader in "ab"} | {"c": [LATE]},
        processed=list(pairs),
        receipts=list(pairs),
        files={"f": "d"},
        attachments={(reader, "m1"): ("d",) for reader in "ab"},
        notes={"c": [(1, "won")]},
        items={"c": {"a.md": "won"}},
        scheduled=[Scheduled(LATE, ("c",), 7, False), Scheduled(WITHDRAWN, ("c",), 7, True)],
        first_read={"m5": 7},
        tasks={"t1": (), "t2": ("t1",)},
        claims=[Claim("t1", 1, "0", "3"), Claim("t1", 2, "3", "6"), Claim("t2", 1, "4", "7")],
        finishes=[Finish("t1", 2, "4"), Finish("t2", 1, "5")],
        board={"t1": Stored("done", 2, ("attempt 2",)), "t2": Stored("done", 1, ("attempt 1",))},
        heard_done=["t1", "t2"],
    )


def both_win(history):
    history.publishes[1] = BEATEN._replace(revision=2)
    history.notes["c"].append((2, "beaten"))
    history.items["c"]["b.md"] = "beaten"


def change(field, place, **values):
    def doctor(history):
        records = getattr(history, field)
        records[place] = records[place]._replace(**values)

    return doctor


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
    "a later send overtook": (ORDER, change("sends", 0, began=4, answered=5)),
    "a file is damaged": (WHOLE, lambda h: h.files.update(f="other")),
    "an attachment is damaged": (WHOLE, lambda h: h.attachments.update({("b", "m1"): ("x",)})),
    "a scheduled message never came": (LOST, lambda h: h.inboxes["c"].clear()),
    "two timers delivered it": (DOUBLED, lambda h: h.inboxes["c"].append(LATE._replace(seq=6))),
    "a withdrawn message came": (DOUBLED, lambda h: h.inboxes["c"].insert(0, WITHDRAWN)),
    "a scheduled message came early": (EARLY, lambda h: h.first_read.update(m5=6)),
    "a task is gone": (LOST, lambda h: h.board.pop("t2")),
    "a task was never finished": (LOST, lambda h: h.tasks.update(t3=())),
    "a finish was undone": (LOST, change("board", "t2", state="ready")),
    "the maker never heard": (LOST, lambda h: h.heard_done.pop()),
    "a retry planned again": (DOUBLED, lambda h: h.board.update(t3=Stored("ready", 0, ()))),
    "a task was done twice": (DOUBLED, lambda h: h.finishes.append(Finish("t1", 1, "2"))),
    "a refusal left its note": (DOUBLED, change("board", "t1", notes=("attempt 1", "attempt 2"))),
    "the maker heard twice": (DOUBLED, lambda h: h.heard_done.append("t1")),
    "two workers got one attempt": (HOLDER, change("claims", 0, attempt=2)),
    "a held task was handed on": (HOLDER, change("claims", 1, at="2")),
    "a lapsed claim finished": (HOLDER, change("finishes", 1, at="7")),
    "a task overtook its dependency": (EARLY, change("claims", 2, at="3")),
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
