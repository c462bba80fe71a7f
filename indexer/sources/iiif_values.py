"""Reads the values of IIIF documents, each of which versions 2 and 3 spell in several ways."""

import html
import re
from typing import Any
from urllib.parse import urljoin, urlsplit

from borso.imaging.source import Box
from indexer.sources.entries import composed

Node = dict[str, Any]

_BREAK = re.compile(r"<br\s*/?>|</p>", re.IGNORECASE)
_TAG = re.compile(r"</?(?:a|b|br|div|em|i|img|li|p|small|span|strong|su[bp]|u|ul)\b[^<>]*>", re.I)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_XYWH = re.compile(r"(pixel:|percent:|pct:)?" + ",".join([r"(\d{1,9}(?:\.\d+)?)"] * 4))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def nodes(value: Any) -> list[Node]:
    """A bare address stands for a node with that id."""
    listed = ({"id": each} if isinstance(each, str) else each for each in as_list(value))
    return [each for each in listed if isinstance(each, dict)]


def id_of(node: Node) -> str:
    value = node.get("id") or node.get("@id")
    return _UNSTORABLE.sub("", value).strip() if isinstance(value, str) else ""


def resolved(base: str, address: str) -> str:
    try:
        return address if urlsplit(address).scheme else urljoin(base, address)
    except ValueError:
        return address


def words_in(value: Any) -> set[str]:
    """Types and motivations without prefix or case: `dcTypes:Image` is `image`."""
    return {str(each).rpartition(":")[2].lower() for each in as_list(value)}


def is_a(node: Node, *types: str) -> bool:
    return not words_in(node.get("type") or node.get("@type")).isdisjoint(types)


def number(value: Any) -> int:
    """0 where a size is missing or is nonsense."""
    digits = str(value).partition(".")[0]
    return int(digits) if digits.isdecimal() and len(digits) < 16 else 0


def texts(value: Any) -> list[str]:
    """Every language's text, in the document's order, without its HTML."""
    if isinstance(value, dict):
        value = value["@value"] if "@value" in value else id_of(value) or list(value.values())
    if isinstance(value, list):
        return list(dict.fromkeys(text for each in value for text in texts(each)))
    text = "" if value is None else _UNSTORABLE.sub("", str(value))
    if _TAG.search(text):
        text = html.unescape(_TAG.sub("", _BREAK.sub("\n", text)))
    return [composed(text.strip())] if text.strip() else []


def box_in(target: Any, width: int, height: int) -> Box | None:
    """The rectangle that an annotation's target or a selector names, on something of this size."""
    for node in nodes(target):
        selectors = nodes(node.get("selector"))
        selectors += [each for selector in selectors for each in nodes(selector.get("default"))]
        spellings = [id_of(node).partition("xywh=")[2]]
        spellings += [str(each.get("value", "")).partition("xywh=")[2] for each in selectors]
        spellings += [str(each.get("region", "")) for each in selectors]
        for match in filter(None, map(_XYWH.match, spellings)):
            in_pixels = match[1] in (None, "pixel:")
            scales = (1, 1) if in_pixels else (width / 100, height / 100)
            x, y, w, h = (round(float(match[2 + i]) * scales[i % 2]) for i in range(4))
            return (x, y, w, h) if w and h else None
    return None
