"""The file store on S3-compatible storage. Credentials come from the usual AWS_* variables."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from borso.catalog.store import scratch_file
from borso.errors import Unavailable

log = logging.getLogger(__name__)


@cache
def _client(url: str) -> S3Store:
    # By default a whole request has 30 seconds, in which a large scan does not arrive.
    # As `client_options`, these would displace AWS_ALLOW_HTTP and the like.
    os.environ.setdefault("AWS_TIMEOUT", "1d")
    os.environ.setdefault("AWS_READ_TIMEOUT", "30s")
    return S3Store.from_url(
        url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=20)}
    )


@dataclass(frozen=True)
class BucketStore:
    url: str

    @contextmanager
    def _bucket(self) -> Iterator[S3Store]:
        try:
            yield _client(self.url)
        except (BaseError, PermissionError) as error:
            log.warning("The bucket failed: %s", str(error).partition("\n")[0])
            if isinstance(error, PermissionDeniedError | UnauthenticatedError):
                raise Unavailable("The storage bucket refuses the AWS_* credentials.") from error
            raise Unavailable("The storage bucket cannot be used just now.") from error

    def put(self, key: str, content: bytes | Path, *, durable: bool = True) -> None:
        with self._bucket() as bucket:
            bucket.put(key, content)

    def get(self, key: str) -> bytes:
        with self._bucket() as bucket:
            return bytes(bucket.get(key).bytes())

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        with scratch_file() as path:
            with self._bucket() as bucket, path.open("wb") as file:
                file.writelines(bucket.get(key).stream())
            yield path

    def path(self, key: str) -> Path | None:
        return None

    def exists(self, key: str) -> bool:
        with suppress(FileNotFoundError), self._bucket() as bucket:
            return bool(bucket.head(key))
        return False

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._bucket() as bucket:
            bucket.delete(key)

    def keys(self, prefix: str) -> Iterator[str]:
        with self._bucket() as bucket:
            for batch in bucket.list(prefix, chunk_size=1000):
                yield from (entry["path"] for entry in batch)
