"""Tests of search."""

from unittest import mock

# A search answers with less once its time is up. Only a test that asks for it may see that.
mock.patch("restante.resolvers.search.walk.SEARCH_MILLISECONDS", mock.Mock(default=60_000)).start()
mock.patch("restante.resolvers.search.progress._CATCH_UP_SECONDS", 60).start()
