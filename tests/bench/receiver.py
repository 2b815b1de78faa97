"""A webhook receiver that only counts: `python -m tests.bench.receiver PORT`."""

import asyncio
import sys
from time import perf_counter

import uvloop
from aiohttp import web
from standardwebhooks import Webhook


class Receiver:
    def __init__(self) -> None:
        self._secrets: dict[str, str] = {}
        self._times: list[float] = []
        self._count = 0
        self._done = asyncio.Event()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body = await request.read()
        if request.path == "/expect":  # how many posts make a run
            self._count, self._times = int(body), []
            self._done.clear()
        elif request.path == "/secrets":  # by receiving path
            self._secrets = await request.json()
        elif request.path == "/rate":
            await self._done.wait()
            return web.json_response(len(self._times) / (self._times[-1] - self._times[0]))
        elif challenge := request.headers.get("webhook-challenge"):
            secret = self._secrets.get(request.path)
            answer = Webhook(secret).endpoint_verification_response(challenge) if secret else ""
            return web.Response(headers={"webhook-challenge-response": answer})
        elif request.method == "POST":
            self._times.append(perf_counter())
            if len(self._times) == self._count:
                self._done.set()
        return web.Response(status=204)


async def main(port: int) -> None:
    runner = web.ServerRunner(web.Server(Receiver().handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
