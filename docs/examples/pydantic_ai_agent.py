"""A pydantic-ai agent answers its next message.

pip install 'pydantic-ai-slim[mcp,openai]'
MSG_SERVER=... MSG_TOKEN=... python docs/examples/pydantic_ai_agent.py MODEL
"""

import os
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset


def main(model: str) -> None:
    restante = MCPToolset(
        os.environ["MSG_SERVER"] + "/-/mcp/agent",
        headers={"Authorization": "Bearer " + os.environ["MSG_TOKEN"]},
    )
    agent = Agent(f"openai:{model}", toolsets=[restante])
    print(agent.run_sync("Wait for a message, and answer it.").output)


if __name__ == "__main__":
    main(sys.argv[1])
