"""An open archive: its settings, database and file store, and what this process keeps of it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import sqlalchemy as sa

from borso.archive.isolation import Isolation
from borso.archive.settings import Settings
from borso.catalog.database import Database, current_revision
from borso.catalog.store import FolderStore, Store
from borso.errors import Unavailable
from borso.imaging.source import Limits

Kept = TypeVar("Kept")

_REMEMBERED_ANSWERS = 32


class Archive:
    """Safe to share between threads. `borso.archive.opening.open_archive` makes one ready."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = settings.data.expanduser().resolve()
        self.models = (settings.models or self.folder / "models").expanduser().resolve()
        self.scratch = self.folder / "scratch"
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.scratch.mkdir(exist_ok=True)
        except OSError as error:
            raise Unavailable(
                f"The data folder {self.folder} cannot be used: {error.strerror}."
            ) from error
        url = settings.database_url
        sqlite = sa.URL.create("sqlite", database=str(self.folder / "borso.db"))
        self.database = Database(url.get_secret_value() if url else sqlite)
        self.store = _open_store(settings.storage_url, self.folder)
        self.limits = Limits(max_pixels=settings.max_pixels, max_pages=settings.max_pages)
        self.decoder = self.new_isolation()
        self._lock = threading.RLock()
        self._state: dict[Callable[..., Any], Any] = {}
        self._answers: OrderedDict[Hashable, tuple[int, Any]] = OrderedDict()

    def new_isolation(self) -> Isolation:
        settings = self.settings
        return Isolation(settings.workers, settings.decode_seconds, settings.decode_memory)

    def state(self, factory: Callable[["Archive"], Kept]) -> Kept:
        """This process's one `factory(archive)`, such as its loaded indexes."""
        with self._lock:
            if factory not in self._state:
                self._state[factory] = factory(self)
            return cast(Kept, self._state[factory])

    def remember(self, connection: sa.Connection, key: Hashable, work: Callable[[], Kept]) -> Kept:
        """The result of `work`, reused until the catalogue's next revision. For readers only."""
        revision = current_revision(connection)
        with self._lock:
            known_at, answer = self._answers.get(key, (-1, None))
        if known_at != revision:
            answer = work()
        with self._lock:
            self._answers[key] = revision, answer
            self._answers.move_to_end(key)
            if len(self._answers) > _REMEMBERED_ANSWERS:
                self._answers.popitem(last=False)
        return cast(Kept, answer)

    def close(self) -> None:
        self.decoder.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open_store(url: str | None, folder: Path) -> Store:
    if url is None:
        return FolderStore(folder)
    from borso.catalog.bucket import BucketStore  # obstore is an extra

    return BucketStore(url)
