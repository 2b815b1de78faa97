"""The server's settings. Each is also `MSG_<NAME>` in the environment."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import ByteSize, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from yarl import URL

from restante.resolvers.search.models.sources import DEFAULT_EMBEDDER
from restante.schema.core.limits import WRITE_RATE

# With at most one `@`, and only digits after a host's colon.
_HOST = r"(\[[^]@/]*\]|[^:@/?#,\[]*)(:\d*)?"
_DATABASE_URL = re.compile(rf"postgres(ql)?://([^@/?#]*@)?{_HOST}(,{_HOST})*(/[^@?#]*)?(\?[^#]*)?")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MSG_", env_ignore_empty=True, frozen=True)

    data: Path = Field(
        default_factory=lambda: user_data_path("restante"),
        description="The folder for the embedded PostgreSQL and for blobs.",
    )
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8787, ge=0, le=65535, description="The port; 0 picks a free one.")
    public_url: str | None = Field(
        None, description="The URL by which clients on other machines reach the server."
    )
    trusted_proxies: Annotated[tuple[IPv4Network | IPv6Network, ...] | None, NoDecode] = Field(
        None, description="The addresses or networks whose `X-Forwarded-For` is believed."
    )
    database_url: str | None = Field(
        None, repr=False, description="A PostgreSQL URL. Without one the server runs its own."
    )
    database_listen_url: str | None = Field(
        None, repr=False, description="A direct URL for LISTEN, if `database_url` is a pooler's."
    )
    workers: int = Field(1, ge=1, le=64, description="How many processes serve requests.")
    rate_limit: int = Field(
        WRITE_RATE.default, ge=0, description="Writes a second by one subject; 0 for no limit."
    )
    s3_endpoint: str | None = Field(
        None, description="An S3 endpoint. Without one, blobs go in the data folder."
    )
    s3_bucket: str | None = Field(None, description="The S3 bucket, by default `restante`.")
    git_cache: Path | None = Field(
        None, description="The folder for copies of Git packs, by default `git-cache` in `data`."
    )
    git_cache_bytes: ByteSize = Field(
        ByteSize(8 << 30), description="What those copies may take, such as `8GiB`."
    )
    embedding_model: str = Field(
        DEFAULT_EMBEDDER,
        description="For search by meaning: a name on the model hub, a folder's path, or `none`.",
    )
    embedding_url: str | None = Field(
        None, description="An OpenAI-compatible API that runs that model. It is sent all text."
    )
    embedding_key: str | None = Field(None, repr=False, description="That API's key.")
    reranking_model: str | None = Field(
        None, description="A cross-encoder or `none`. The default embedding model brings its own."
    )
    model_cache: Path = Field(
        default_factory=lambda: user_cache_path("restante") / "models",
        description="The folder for models, by default in the user's cache.",
    )
    notify: bool = Field(
        True, description="Tell other servers of commits by NOTIFY. Without it they poll."
    )
    allow_unflushed: bool = Field(
        False, description="Accept a PostgreSQL with `fsync` off, if its storage is durable anyway."
    )
    metrics_port: int | None = Field(
        None, ge=0, le=65535, description="Serve Prometheus metrics on this port of 127.0.0.1."
    )
    log_format: Literal["text", "json"] = Field("text", description="`text`, or `json` lines.")
    log_requests: bool = Field(False, description="Log every request.")

    @property
    def git_folder(self) -> Path:
        return (self.git_cache or self.data / "git-cache").expanduser().absolute()

    @field_validator("log_format", mode="before")
    @classmethod
    def _any_case(cls, name: str) -> str:
        return name.strip().lower()

    @field_validator("trusted_proxies", mode="before")
    @classmethod
    def _networks(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        try:
            return tuple(map(ip_network, given.replace(",", " ").split()))
        except ValueError:
            raise ValueError("must be addresses or networks, as in 127.0.0.1,10.0.0.0/24") from None

    @field_validator("database_url", "database_listen_url")
    @classmethod
    def _well_formed(cls, url: str | None) -> str | None:
        # The driver would quote what it cannot parse, which is usually a piece of the password.
        if url is not None and not _DATABASE_URL.fullmatch(url := url.strip()):
            raise ValueError(
                "must look like postgresql://user:password@host:5432/name. Percent-encode "
                "@ / ? and # in a password, or give it as PGPASSWORD"
            )
        return url

    @field_validator("s3_endpoint")
    @classmethod
    def _no_password(cls, url: str | None) -> str | None:
        if url and "@" in url:  # errors quote the endpoint
            raise ValueError(
                "takes no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        return url

    @field_validator("embedding_model", "reranking_model")
    @classmethod
    def _model_name(cls, name: str | None) -> str | None:
        name = name and name.strip()
        return "none" if name and name.lower() == "none" else name

    @field_validator("embedding_url")
    @classmethod
    def _endpoint(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^@?#\s]+", url := url.strip()):
            raise ValueError("must look like http://127.0.0.1:11434/v1, and hold no key")
        return url

    @field_validator("data", "model_cache")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("public_url")
    @classmethod
    def _origin(cls, text: str | None) -> str | None:
        if text is None:
            return None
        url = URL(text)
        if (
            url.scheme not in ("http", "https")
            or not url.host
            or url.raw_path_qs != "/"
            or url.user
        ):
            raise ValueError("must be a scheme and a host only, such as https://mail.example.com")
        return str(url.origin())
