"""A LangGraph agent answers its next message.

pip install langchain langchain-openai langchain-mcp-adapters
MSG_SERVER=... MSG_TOKEN=... python docs/examples/langgraph_agent.py MODEL
"""

import asyncio
import os
import sys

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient


async def main(model: str) -> None:
    restante = {
        "transport": "streamable_http",
        "url": os.environ["MSG_SERVER"] + "/-/mcp/agent",
        "headers": {"Authorization": "Bearer " + os.environ["MSG_TOKEN"]},
    }
    tools = await MultiServerMCPClient({"restante": restante}).get_tools()
    graph = create_agent(f"openai:{model}", tools)
    state = await graph.ainvoke({"messages": ["Wait for a message, and answer it."]})
    print(state["messages"][-1].text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
