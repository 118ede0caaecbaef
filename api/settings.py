"""What an operator can set. Each field is an EXACTREE_* variable and a command-line flag."""

import hashlib
import ipaddress
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

# PostgreSQL sends stored bytes as two digits each, in a message of less than 1 GiB.
POSTGRESQL_MOST_MIB = 500


class Limits(BaseModel):
    """The most that one request may ask for."""

    max_body: int = Field(256, ge=1, le=900, description="Largest request body, in MiB.")
    max_nodes: int = Field(2_000_000, ge=1, description="Most nodes in one model, leaves included.")
    max_rows: int = Field(10_000_000, ge=1, description="Most rows in one table.")
    max_batch: int = Field(1000, ge=1, description="Most jobs in one batch.")
    max_queue: int = Field(10_000, ge=1, description="Most unfinished jobs of one key.")
    max_datasets: int = Field(
        10_240, ge=1, description="Most that the datasets and models of one key may hold, in MiB."
    )
    max_time: float = Field(86_400, gt=0, description="Largest time_limit, in seconds.")
    max_memory: int = Field(65_536, ge=1, description="Largest memory_limit, in MiB.")


class WorkerSettings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="EXACTREE_", env_ignore_empty=True)

    database: str = Field(
        default_factory=lambda: str(Path(platformdirs.user_data_dir("exactree"), "jobs.sqlite")),
        min_length=1,
        description="A SQLite file or a postgresql:// URL. Default: a file in your data folder.",
    )
    concurrency: int = Field(2, ge=1, description="Jobs that each worker solves at once.")
    attempts: int = Field(5, ge=1, description="Crashes after which a job fails.")
    takeover: float = Field(
        10, gt=0, description="Seconds of silence after which a worker counts as dead."
    )
    drain: float = Field(5, ge=0, description="Seconds that running jobs get to end after SIGTERM.")
    retention: float = Field(
        7 * 86_400, gt=0, description="Seconds that ended jobs and unused uploads are kept."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least level that is logged."
    )

    @field_validator("database")
    @classmethod
    def _can_store_a_body(cls, database: str, info: ValidationInfo) -> str:
        is_postgresql = database.startswith("postgres") and "://" in database
        if is_postgresql and info.data.get("max_body", 0) > POSTGRESQL_MOST_MIB:
            raise ValueError(f"with PostgreSQL, max_body may be at most {POSTGRESQL_MOST_MIB} MiB")
        return database

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})


class ServerSettings(WorkerSettings):
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65_535, description="The port; 0 takes a free one.")
    worker: bool = Field(True, description="Also solve queued jobs in this process.")
    quick: float = Field(
        0.25, ge=0, description="Seconds that a small request is tried before it is queued."
    )
    api_keys: SecretStr = Field(
        SecretStr(""), description="Keys with commas between them, each SECRET or NAME:SECRET."
    )
    allow_anonymous: bool = Field(False, description="Serve beyond loopback without keys.")
    allowed_hosts: str = Field(
        "", description="Names, with commas, under which a keyless server is reached: a proxy's."
    )
    root_path: str = Field(
        "",
        pattern=r"^(/[\w.~-]+)*/?$",
        description="The path under which a proxy serves it, such as /trees.",
    )

    @property
    def owners(self) -> dict[bytes, str]:
        """The owner of each key, by the digest of its secret. Keys of one name share an owner."""
        owners = {}
        for key in split_list(self.api_keys.get_secret_value()):
            name, _, secret = key.rpartition(":")
            if secret:
                digest = hashlib.sha256(secret.encode())
                owners[digest.digest()] = f"name:{name}" if name else f"key:{digest.hexdigest()}"
        return owners


def split_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
