"""What holds for every operation: form, then authority, then the request id."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from tests.model.encoding import canonical
from tests.model.reference.state import READ, Call, Request
from tests.model.reference.verdicts import Refusal, expect, expect_fields

TEXT_BYTES = 256 * 1024
FILE_BYTES = 5 * 1024**3
PAGE_ITEMS = 200
RESERVATION = timedelta(hours=1)

_OPERATIONS = {}
_WRITES = {}


def reads(name):
    return lambda function: _OPERATIONS.setdefault(name, function)


class _Write(NamedTuple):
    secret: str | None = None  # a field of the result that is delivered only once
    lasting: object = lambda data: data  # what of the result every transport gives again
    form: object = lambda call: None  # refuses what is malformed, before anything else
    on_replay: object = lambda world, call: None  # refuses a replay for reasons of its own
    idle: dict | None = None  # a result that leaves the request id unused


def without(link):
    """For `lasting`. Typed GraphQL follows a link, to what is there at that moment."""
    return lambda data: data and {name: data[name] for name in data if name != link}


def writes(name, **traits):
    _WRITES[name] = _Write(**traits)
    return reads(name)


def also(*names):
    """Adds a rule to operations that are declared. Its refusals come after theirs."""

    def both(first, second, context, /, **arguments):
        parts = [first(context, **arguments), second(context, **arguments)]
        for part in parts:
            next(part)
        data = yield
        for part in parts:
            with suppress(StopIteration):
                part.send(data)

    return lambda rule: _OPERATIONS.update({n: partial(both, _OPERATIONS[n], rule) for n in names})


def is_write(operation):
    return operation in _WRITES


def idle_result(operation):
    return _WRITES[operation].idle


def lasting(operation, data):
    return _WRITES[operation].lasting(data)


def children(call):
    """The requests of a batch, each as a call of its own."""
    return [Call(call.credential, **each) for each in call.arguments.get("requests", ())]


def covers(patterns, operation):
    return patterns is None or not patterns.isdisjoint({operation, operation.split(".")[0] + ".*"})


def fold(handle):
    return handle.lower().removeprefix("@")


class Context:
    """One caller's authority. It notes what was used, since a replay needs that again."""

    def __init__(self, world, credential, call=None):
        self.world, self.credential, self.call = world, credential, call
        self.actor, self.ceiling, self.now = credential.actor, credential.ceiling, world.clock()
        self.needs = []

    def admit(self, operation):
        ends = ["credential_revoked"] * self.credential.revoked
        ends += ["credential_expired"] * self.credential.expired(self.now)
        if ends:
            raise Refusal("P14", *ends)
        if not covers(self.ceiling.operations, operation):
            raise Refusal("P14", "credential_ceiling")

    def reaches(self, resource):
        return self.ceiling.resources is None or resource.id in self.ceiling.resources

    def may_read(self, resource):
        return resource.access(self.actor) >= READ and self.reaches(resource)

    def resource(self, id, need=READ):
        resource = self.world.resources.get(id)
        if resource is None or resource.access(self.actor) < READ:
            raise Refusal("P01", "not_found")
        if not self.reaches(resource):
            raise Refusal("P01", "credential_ceiling")
        if resource.access(self.actor) < need:
            raise Refusal("P01", "permission_denied")
        self.needs.append((Context.resource, id, need))
        return resource

    def home(self):
        """For what uses the caller's own folders or the space. No rule's ceiling names those."""
        if self.ceiling.resources is not None:
            raise Refusal("P01", "credential_ceiling")
        self.needs.append((Context.home,))

    def consumer_name(self, name):
        if self.ceiling.consumers is not None and name not in self.ceiling.consumers:
            raise Refusal("P07", "credential_ceiling")
        self.needs.append((Context.consumer_name, name))

    def consumer(self, name):
        self.consumer_name(name)
        consumer = self.actor.consumers.get(name)
        if consumer is None or consumer.disabled:
            raise Refusal("P07", "not_found")
        return consumer

    def member(self, name):
        for actor in self.world.members(self.actor.space):
            if fold(name) in (actor.handle, actor.id):
                return actor
        raise Refusal("P01", "not_found")

    def addressee(self, name):
        return self.world.groups.get((self.actor.space, fold(name))) or self.member(name)

    def recheck(self, request):
        try:
            self.admit(request.operation)
            for check, *arguments in request.needs:
                check(self, *arguments)
        except Refusal as refusal:
            raise Refusal("P14", *refusal.codes) from None


def is_forged(call):
    return call.operation == "message.send" and "sender" in call.arguments


def check_form(call):
    arguments = call.arguments
    paths = [item["path"] for item in arguments.get("items", ()) if "path" in item]
    if is_forged(call):  # only a credential says who is calling
        raise Refusal("P01", "invalid_argument")
    if (
        arguments.get("to") == []
        or len(arguments.get("body", "").encode()) > TEXT_BYTES
        or not 1 <= arguments.get("limit", 1) <= PAGE_ITEMS
        or len(set(paths)) < len(paths)
        or arguments.get("size", 0) > FILE_BYTES
    ):
        raise Refusal("P16", "invalid_argument")
    if is_write(call.operation):
        _WRITES[call.operation].form(call)


def content(call):
    """What makes two requests the same. Order within sets and the spelling of handles do not."""
    arguments = {name: value for name, value in call.arguments.items() if value not in (None, [])}
    if call.operation == "message.send":
        arguments["to"] = sorted(set(map(fold, arguments.get("to", ()))))
    if call.operation == "memory.publish":
        arguments["items"] = sorted(arguments.get("items", ()), key=canonical)
        arguments["delete"] = sorted(set(arguments.get("delete", ())))
    if call.operation == "batch.atomic":
        arguments = [[child.request_id, content(child).decode()] for child in children(call)]
    return canonical([call.operation, arguments])


class Success:
    """A call that must succeed, and whose effects wait for its result."""

    replayed = False

    def __init__(self, context, call):
        self._turn, self._call = context, call
        self._steps = _OPERATIONS[call.operation](context, **call.arguments)
        next(self._steps)

    def _request(self, **state):
        return Request(self._call.operation, content(self._call), self._turn.needs, **state)

    def reserve(self):
        """The write has reserved its id and waits for the blob store. A retry renews that."""
        reservations = self._turn.actor.reservations
        reservation = reservations.setdefault(self._call.request_id, self._request())
        reservation.expires_at = self._turn.now + RESERVATION
        return reservation

    def accept(self, data, in_batch=False):
        with suppress(StopIteration):
            self._steps.send(data)
        operation, actor = self._call.operation, self._turn.actor
        if (write := _WRITES.get(operation)) and (in_batch or data != write.idle):
            if write.secret:
                data = {name: value for name, value in data.items() if name != write.secret}
            actor.requests[self._call.request_id] = self._request(data=write.lasting(data))
            actor.reservations.pop(self._call.request_id, None)


class Replay:
    replayed = True

    def __init__(self, request):
        self._request = request

    def accept(self, data, in_batch=False):
        data = lasting(self._request.operation, data)
        expect_fields("P02 P16", data, self._request.data, "a retry gives the first result")


def verdict_of(world, call, reservation=None):
    """As `judge`, but it raises a Refusal."""
    check_form(call)
    context, id = Context(world, call.credential, call), call.request_id
    context.admit(call.operation)
    if call.operation not in _WRITES:
        return Success(context, call)
    earlier = context.actor.requests.get(id) or context.actor.reservations.get(id)
    if earlier and earlier.content != content(call):
        raise Refusal("P03", "idempotency_conflict")
    if earlier and earlier.spent:
        raise Refusal("P02", "result_removed")
    if earlier and earlier.data is not None:
        _WRITES[call.operation].on_replay(world, call)
        context.recheck(earlier)
        if _WRITES[call.operation].secret:
            raise Refusal("P14", "token_delivery_unavailable")
        return Replay(earlier)
    if context.actor.paused:
        raise Refusal("brakes", "subject_paused")
    success = Success(context, call)
    if reservation and (earlier is not reservation or reservation.expires_at <= context.now):
        raise Refusal("P13", "reservation_ended")
    return success


def judge(world, call, reservation=None):
    """A Refusal, a Replay or a Success. It changes nothing.

    `reservation` is the one that this very attempt made or renewed.
    """
    try:
        return verdict_of(world, call, reservation)
    except Refusal as refusal:
        return refusal


def release(call, reservation):
    """An attempt that is refused after it has reserved leaves nothing."""
    reservations = call.credential.actor.reservations
    if reservation and reservations.get(call.request_id) is reservation:
        del reservations[call.request_id]


def clean_up(world):
    for actor in world.actors:
        held = actor.reservations.items()
        actor.reservations = {id: each for id, each in held if each.expires_at > world.clock()}


@reads("request.status")
def status(context, request_id):
    request = context.actor.requests.get(request_id) or context.actor.reservations.get(request_id)
    if request is None:
        raise Refusal("P05", "not_found")
    if request.spent:
        expect_fields("P02", {"state": "committed", "result": None}, (yield), "it stays committed")
        return
    try:
        context.recheck(request)
    except Refusal as refusal:  # not_found would say that it never committed
        codes = ["permission_denied" if code == "not_found" else code for code in refusal.codes]
        raise Refusal("P14", *codes) from None
    found = yield
    if request.data is None:
        expect_fields(
            "P05", {"state": "pending", "result": None}, found, "a reservation is pending"
        )
        return
    committed = {"state": "committed", "result": {"data": request.data}}
    expect_fields("P04", committed, found, "the status gives the committed result")
    request.envelope = request.envelope or found["result"]
    request.data = request.envelope["data"]
    same = found["result"] == request.envelope
    expect("P02", same, "a result, its time and its receipt stay", request.envelope, found)
