"""Compares the servers' answers with the reference, and counts what kinds were seen."""

from tests.model import wire
from tests.model.reference.judge import judge, release
from tests.model.reference.state import Call, World
from tests.model.reference.verdicts import Refusal, expect, expect_fields

# The reference takes all their pages at once.
_JOINED = ("memory.read", "lease.list", "content.posts", "task.list")


class Checker:
    def __init__(self, cluster, reached):
        self.cluster, self.reached = cluster, reached
        self.world = World(cluster.clock)

    async def ask(self, call, server=0, transport="rest"):
        self.reached[wire.route(transport, call)] += 1
        return await wire.ask(self.cluster.nodes[server].server, call, transport)

    def settle(self, call, answer, reservation=None):
        """The call takes effect now, and had this answer. Gives its data, or None if refused."""
        verdict = judge(self.world, call, reservation)
        if isinstance(verdict, Refusal):
            claim = f"this must be refused with {verdict.code}"
            expect(verdict.property, answer.code in verdict.codes, claim, call, answer)
            claim = "the refusal says what is in the way"
            expect_fields(verdict.property, verdict.facts, answer.data or {}, claim)
            release(call, reservation)
            self.reached.update([f"{call.operation}: {answer.code}", answer.code])
            if answer.code == "batch_aborted":
                self.reached[f"batch aborted by {answer.data['error_code']}"] += 1
            return None
        expect("P04 P14 P16", answer.code is None, "this must succeed", call, answer)
        claim = "a retry is a replay, and nothing else is"
        expect("P02 P16", answer.replayed == verdict.replayed, claim, call, answer)
        verdict.accept(answer.data)
        self.reached[f"{call.operation}: {'replayed' if answer.replayed else 'ok'}"] += 1
        return answer.data

    async def read(self, credential, operation, arguments, server=0, transport="rest"):
        call = Call(credential, operation, arguments)
        page = answer = await self.ask(call, server, transport)
        while operation in _JOINED and page.code is None and page.data["has_more"]:
            more = call._replace(arguments=arguments | {"cursor": page.data["cursor"]})
            page = await self.ask(more, server, transport)
            expect("P09", page.code is None, "a fresh cursor works", more, page)
            answer.data["items"] += page.data["items"]
        return self.settle(call, answer)
