"""The manual, as the specification that tests hold the product to."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"


def documented_roles():
    """{(method, path): the lowest role that may call it}, from the table of routes."""
    rows = re.findall(r"^\| `([A-Z]+) (/\S*)` \| (\w+) \|", (DOCS / "api.md").read_text(), re.M)
    return {(method, path): role for method, path, role in rows}


def shell_commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    return [line for block in blocks for line in block.replace("\\\n", "").splitlines() if line]
