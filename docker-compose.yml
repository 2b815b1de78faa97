# Restante on PostgreSQL. There is no default password, so make one first:
#
#   (umask 077; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env)
#   docker compose up --detach --wait
#   docker compose exec server msg admin agent add alice
#
# Only the server has a published port, on loopback. To serve other machines, put an HTTPS proxy
# in front of it and set MSG_PUBLIC_URL in .env.
#
# Files are kept in the server's volume, and each is flushed before it is acknowledged. For S3, set
# MSG_S3_ENDPOINT, MSG_S3_BUCKET and the AWS variables in .env.
name: restante

services:
  server:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      MSG_DATA: /data
      MSG_CONFIG_DIR: /data/config
      MSG_PUBLIC_URL: ${MSG_PUBLIC_URL:-http://127.0.0.1:8787}
      MSG_TRUSTED_PROXIES: ${MSG_TRUSTED_PROXIES:-}
      MSG_WORKERS: ${MSG_WORKERS:-}
      MSG_LOG_FORMAT: ${MSG_LOG_FORMAT:-}
      MSG_LOG_REQUESTS: ${MSG_LOG_REQUESTS:-}
      MSG_METRICS_PORT: ${MSG_METRICS_PORT:-}
      MSG_DATABASE_URL: postgresql://restante@postgres/restante
      # Kept out of the URL, where it would need escaping.
      PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set it in .env, as the top of docker-compose.yml shows}
      MSG_S3_ENDPOINT: ${MSG_S3_ENDPOINT:-}
      MSG_S3_BUCKET: ${MSG_S3_BUCKET:-}
      AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:-}
      AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:-}
      AWS_DEFAULT_REGION: ${AWS_DEFAULT_REGION:-us-east-1}
    ports:
      - 127.0.0.1:8787:8787
    volumes:
      - server:/data
    networks: [default, storage]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck: # The test is the image's own: GET /-/health.
      interval: 5s

  postgres:
    image: postgres:18
    restart: unless-stopped
    stop_grace_period: 60s
    shm_size: 256mb
    command: >-
      postgres -c max_connections=200 -c shared_buffers=256MB -c max_wal_size=2GB
      -c autovacuum_naptime=10s -c jit=off -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: restante
      POSTGRES_PASSWORD: *postgres-password
    volumes:
      - postgres:/var/lib/postgresql
    networks: [storage]
    healthcheck:
      # Over TCP: during its first set-up the image runs a temporary server on the socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=restante]
      interval: 5s
      start_period: 30m  # a migration may take minutes

networks:
  storage:
    internal: true

volumes:
  server:
  postgres:
