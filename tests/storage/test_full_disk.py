"""On a full disk the embedded PostgreSQL crashes and recovers without end. Nobody waits for it."""

import shutil
import signal
from unittest import mock

import pytest

from restante.storage.embedded import EmbeddedPostgresError, cluster, embedded_postgres
from restante.storage.embedded.endpoint import Endpoint


def test_it_is_named_at_once_and_the_server_stopped_without_a_checkpoint(tmp_path):
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    stop_by = cluster.Cluster._stop_by
    with (
        mock.patch.object(shutil, "disk_usage", return_value=full),
        mock.patch.object(Endpoint, "is_ready", return_value=False),
        mock.patch.object(cluster, "FULL_DISK_SECONDS", 0),
        mock.patch.object(cluster.Cluster, "_stop_by", autospec=True, side_effect=stop_by) as stops,
        pytest.raises(EmbeddedPostgresError, match=r"disk .* is full"),
        embedded_postgres(tmp_path),
    ):
        pass
    assert [call.args[1] for call in stops.mock_calls] == [signal.SIGQUIT]
    with embedded_postgres(tmp_path) as url:  # once there is room
        assert url
