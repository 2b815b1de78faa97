import asyncio
import os
import sys

SENDERS = """
import multiprocessing
from restante import Client

def send(number):
    return client.message_send(to=["bob"], body=str(number)).id

client = Client()
client.identity_whoami()
with multiprocessing.get_context("fork").Pool(4) as pool:
    print(*pool.map(send, range(40), 1))
"""


async def test_forked_processes_each_get_their_own_answers(server, alice, bob):
    environment = os.environ | {"MSG_SERVER": server.url, "MSG_TOKEN": alice.token}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", SENDERS, env=environment, stdout=asyncio.subprocess.PIPE
    )
    ids = (await process.communicate())[0].decode().split()
    sent = {item["message"]["body"]: item["message"]["id"] for item in await bob.inbox()}
    assert ids == [sent[str(number)] for number in range(40)]
