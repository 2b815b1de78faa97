"""An agent of the OpenAI Agents SDK answers its next message.

pip install openai-agents
MSG_SERVER=... MSG_TOKEN=... python docs/examples/openai_agent.py MODEL
"""

import asyncio
import os
import sys

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp


async def main(model: str) -> None:
    address = {
        "url": os.environ["MSG_SERVER"] + "/-/mcp/agent",
        "headers": {"Authorization": "Bearer " + os.environ["MSG_TOKEN"]},
    }
    # The SDK ends a tool call after 5 s by default, and a wait for mail lasts up to 50 s.
    async with MCPServerStreamableHttp(address, client_session_timeout_seconds=60) as restante:
        agent = Agent(name="assistant", model=model, mcp_servers=[restante])
        result = await Runner.run(agent, "Wait for a message, and answer it.")
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
