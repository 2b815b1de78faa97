import pytest

from tests.support.apps import App


@pytest.fixture
async def owner(space):
    return await space.agent("owner", "owner")


@pytest.fixture
async def app(server):
    return await App.registered(server)
