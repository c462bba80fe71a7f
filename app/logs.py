"""How the long-running commands log: to standard error, as text or JSON, and never a secret."""

import json
import logging
import os
import re
from datetime import UTC, datetime

_SECRET_VARIABLES = ("BORSO_ADMIN_KEY", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SECRET_SHAPES = (
    r"borso_[\w-]{43}",  # a key
    r"(?<=Bearer )\S+",
    r"(?<=://)[^\s/@]+(?=@)",  # a URL's user and password
)
_OUR_PACKAGES = ("app", "borso", "indexer")


class Formatter(logging.Formatter):
    """A record's `fields`, given through `extra`, become keys of the JSON object."""

    def __init__(self, log_format: str) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._is_json = log_format == "json"
        values = (re.escape(value) for name in _SECRET_VARIABLES if (value := os.getenv(name)))
        self._secrets = re.compile("|".join([*values, *_SECRET_SHAPES]))

    def format(self, record: logging.LogRecord) -> str:
        if not self._is_json:
            return self._hide(super().format(record))
        texts = {"message": record.getMessage(), **getattr(record, "fields", {})}
        if record.exc_info:
            texts["exception"] = self.formatException(record.exc_info)
        return json.dumps(
            {
                "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
                "level": record.levelname.lower(),
                "logger": record.name,
                **{k: self._hide(v) if isinstance(v, str) else v for k, v in texts.items()},
            }
        )

    def _hide(self, text: str) -> str:
        return self._secrets.sub("[hidden]", text)


def configure_logging(log_format: str) -> None:
    """Text is for a person at a terminal, who wants only warnings. JSON is for a collector."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(log_format))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # the log's own disk may be the one that is full
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(
            logging.INFO if log_format == "json" else logging.NOTSET
        )
