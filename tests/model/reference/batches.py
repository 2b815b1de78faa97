"""Atomic batches: each request is judged as if alone, after those before it."""

import pickle
from contextlib import contextmanager

from tests.model.reference.judge import (
    Context,
    check_form,
    children,
    is_write,
    lasting,
    verdict_of,
    writes,
)
from tests.model.reference.verdicts import Refusal, Unseen, expect, unchecked

_CANNOT_JOIN = ("batch.", "identity.", "file.", "transfer.", "webhook.subscribe")


def can_join(operation):
    return is_write(operation) and not operation.startswith(_CANNOT_JOIN)


@contextmanager
def _aborting(index):
    try:
        yield
    except Refusal as refusal:
        facts = {"index": index} | ({} if refusal.codes[1:] else {"error_code": refusal.code})
        raise Refusal(refusal.property, "batch_aborted", facts=facts) from None


def check_requests(call):
    ids = {call.request_id}
    for index, child in enumerate(children(call)):
        with _aborting(index):
            if not can_join(child.operation):
                raise Refusal("P05", "not_batchable")
            check_form(child)
            if child.request_id in ids:
                raise Refusal("P03", "invalid_request_envelope")
            ids.add(child.request_id)


def _rehearse(world, call):
    """Raises what stops the batch. A request sees those before it, so they run on a copy."""
    world, call = pickle.loads(pickle.dumps((world, call)))
    with unchecked():
        for index, child in enumerate(children(call)):
            with _aborting(index):
                verdict_of(world, child).accept(Unseen())


def _results(data):
    results = [{"data": lasting(each["operation"], each["data"])} for each in data["results"]]
    return {"results": results}


@writes("batch.atomic", lasting=_results, form=check_requests, on_replay=_rehearse)
def commit(context, requests):
    _rehearse(context.world, context.call)
    results = (yield)["results"]
    expect("P04", len(results) == len(requests), "each request has its result", results)
    for child, result in zip(children(context.call), results, strict=True):
        verdict = verdict_of(context.world, child)
        replayed = result.get("replayed", False) == verdict.replayed
        expect("P02", replayed, "a batch replays just what committed before", child, result)
        verdict.accept(result["data"], in_batch=True)
        context.needs.append((Context.recheck, context.actor.requests[child.request_id]))
