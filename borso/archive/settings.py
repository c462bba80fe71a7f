"""Every setting, declared once. Each is read from a BORSO_* environment variable."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ByteSize, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from borso.errors import InvalidInput


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
Folders = Annotated[tuple[Path, ...], NoDecode, BeforeValidator(_split)]
GB = 10**9


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="BORSO_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    data: Path = Path("borso-data")
    """The folder for the SQLite database, uploads, previews, indexes and models."""
    database_url: SecretStr | None = None
    """`postgresql://USER:PASSWORD@HOST/NAME`, in place of SQLite."""
    storage_url: str | None = Field(None, pattern="^s3://")
    """`s3://BUCKET/PREFIX`, to keep uploads, previews and indexes in a bucket."""
    models: Path | None = None
    """The folder for pretrained models, if not `models` in the data folder."""
    admin_key: SecretStr | None = None
    """An admin key of your choice. Without one, the first start makes and prints one."""
    descriptor: str | None = None
    """Pins the descriptor for requests that name none; otherwise the best complete one serves."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on."""
    trusted_proxies: Names = ("127.0.0.1", "::1")
    """The proxies whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed."""
    max_requests: int = Field(256, gt=0)
    """Requests in progress in one process, past which the answer is 503."""
    log_format: Literal["text", "json"] = "text"
    """`json` writes one object a line, requests included."""

    workers: int = Field(default_factory=_cores, gt=0)
    """How many pictures are decoded and encoded at once."""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler to encode on."""
    decode_memory: ByteSize = ByteSize(2 * GB)
    """The memory that parallel decodes may take together."""
    decode_seconds: float = Field(300, gt=0)
    """The time that one picture may take before it is given up."""
    max_pending_uploads: int = Field(10_000, gt=0)
    """Uploads waiting to be encoded, past which an upload gets 429."""

    max_file_bytes: ByteSize = ByteSize(8 * GB)
    """The largest file that is uploaded, downloaded or unpacked."""
    max_pixels: int = Field(2_000_000_000, gt=0)
    """The most pixels in a page."""
    max_pages: int = Field(5000, gt=0)
    """The most pages in a file."""
    max_zip_bytes: ByteSize = ByteSize(200 * GB)
    """The most that a ZIP file may unpack to."""
    max_zip_entries: int = Field(1_000_000, gt=0)
    """The most files in a ZIP file."""
    max_sheet_bytes: ByteSize = ByteSize(GB)
    """The largest spreadsheet."""
    max_iiif_depth: int = Field(8, gt=0)
    """How deeply IIIF collections may nest."""
    max_iiif_documents: int = Field(10_000, gt=0)
    """The most manifests and collections that one import reads."""
    import_roots: Folders = ()
    """The server's folders that the API may import from."""
    import_hosts: Names = ()
    """Hosts that the API may import from although their addresses are not public."""
    import_rate: float = Field(5, gt=0)
    """Requests a second that an import makes to one host."""

    visitors: bool = False
    """Opens search of the public images, read-only, to people without a key."""
    public_fields: Names = ("title",)
    """The metadata that visitors see and search. `file_name` shows images' names."""
    public_size: int = Field(800, ge=32, le=1024)
    """The longest side, in pixels, of a picture that a visitor gets."""
    visitor_requests_per_minute: int = Field(120, gt=0)
    """The rate for one visitor's address. Twenty thumbnails count as one request."""
    allowed_origins: Names = ()
    """The sites whose pages may call the API, such as `https://museum.example`."""


def read_settings(**overrides: Any) -> Settings:
    """The environment's settings, under those of `overrides` that are not None."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        faults = (f"BORSO_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        raise InvalidInput(" ".join(faults)) from None
