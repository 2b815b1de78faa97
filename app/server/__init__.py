"""The server process: settings, start-up, workers, connections, logs and metrics."""
