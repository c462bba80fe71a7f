"""How the long-running commands log."""

import logging


def configure_logging(log_format: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
