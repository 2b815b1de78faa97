import pytest

from tests.support.agents import Space
from tests.support.tasks import Team


@pytest.fixture
async def team(space):
    return await Team.add(space)


@pytest.fixture
async def timed(new_server):
    """A team on a server whose clock only the test moves."""
    server = await new_server()
    server.clock.stop()
    return await Team.add(await Space.add(server))
