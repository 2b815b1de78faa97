"""Sends a message and receives it, with gql. Set MSG_SERVER and MSG_TOKEN."""

import asyncio
import os
from uuid import uuid4

from gql import Client, GraphQLRequest
from gql.transport.aiohttp import AIOHTTPTransport
from gql.transport.aiohttp_websockets import AIOHTTPWebsocketsTransport

URL = os.environ["MSG_SERVER"] + "/-/graphql/all"
PROOF = {"Authorization": f"Bearer {os.environ['MSG_TOKEN']}"}

SEND = """mutation ($id: String!, $input: MessageSendInput!) {
  messageSend(requestId: $id, input: $input) { id }
}"""
FEED = "subscription { feed { items { message { id body sender { handle } } } } }"


async def main() -> None:
    http = AIOHTTPTransport(URL, headers=PROOF)
    async with Client(transport=http, fetch_schema_from_transport=True) as session:
        me = await session.execute(GraphQLRequest("{ identityWhoami { handle } }"))
        letter = {"to": [me["identityWhoami"]["handle"]], "body": "Hello from gql."}
        variables = {"id": uuid4().hex, "input": letter}  # a retry takes the same id
        sent = await session.execute(GraphQLRequest(SEND, variable_values=variables))

    socket = AIOHTTPWebsocketsTransport(URL.replace("http", "ws", 1), init_payload=PROOF)
    async with Client(transport=socket) as session:
        async for page in session.subscribe(GraphQLRequest(FEED)):
            for item in page["feed"]["items"]:
                if (message := item["message"]) and message["id"] == sent["messageSend"]["id"]:
                    print(f"@{message['sender']['handle']}: {message['body']}")
                    return


asyncio.run(main())
