FROM python:3.13-slim AS build
RUN pip install --no-cache-dir "uv>=0.9"
ENV UV_PROJECT_ENVIRONMENT=/opt/restante UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# Dependencies first, so that a change to the source reuses their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.13-slim
RUN apt-get update && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data restante \
    && install -d -m 0700 -o restante -g restante /data
COPY --from=build /opt/restante /opt/restante
ENV PATH=/opt/restante/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MSG_DATA=/data \
    MSG_CONFIG_DIR=/data/config
USER restante
WORKDIR /data
VOLUME /data
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=8s --start-period=30m \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8787/-/health')"]
CMD ["msg", "serve", "--host", "0.0.0.0"]
