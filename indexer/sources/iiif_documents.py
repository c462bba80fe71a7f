"""Finds the canvases of a IIIF Presentation 2 or 3 manifest, and the members of a collection."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from borso.errors import InvalidInput
from borso.imaging.source import Box
from indexer.sources.iiif_values import (
    Node,
    as_list,
    box_in,
    id_of,
    is_a,
    nodes,
    number,
    texts,
    words_in,
)

_MARKS = frozenset({"classifying", "commenting", "describing", "highlighting", "identifying"})
_FIELDS = {
    "description": ("summary", "description"),
    "date": ("navDate",),
    "rights": ("rights", "license"),
    "attribution": ("attribution",),
    "homepage": ("homepage", "related"),
}


@dataclass(frozen=True, slots=True)
class Painting:
    """An image on a canvas."""

    image: Node
    crop: Box | None  # of the image
    area: Box | None  # of the canvas, if the image does not fill it


@dataclass(frozen=True, slots=True)
class Mark:
    """What an annotation says of a canvas, or of a box on it."""

    box: Box | None
    tags: tuple[str, ...]
    note: str


def parse(content: bytes, name: str) -> Node:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} is not a IIIF document: it is not JSON ({error}).") from None
    if not isinstance(document, dict):
        raise InvalidInput(f"{name} is JSON, but not a IIIF document.")
    return document


def label_of(node: Node) -> str:
    return next(iter(texts(node.get("label"))), "")


def size_of(node: Node) -> tuple[int, int]:
    return number(node.get("width")), number(node.get("height"))


def members_of(collection: Node) -> list[Node]:
    lists = (collection.get(name) for name in ("items", "members", "collections", "manifests"))
    return list({id_of(node): node for each in lists for node in nodes(each)}.values())


def next_page_of(collection: Node) -> Node | None:
    return next(iter(nodes(collection.get("next") or collection.get("first"))), None)


def canvases_of(manifest: Node) -> list[Node]:
    for sequence in nodes(manifest.get("sequences"))[:1]:  # the others reorder the same canvases
        stands_in_for_video = sequence.get("compatibilityHint") == "displayIfContentUnsupported"
        return [] if stands_in_for_video else nodes(sequence.get("canvases"))
    return [node for node in nodes(manifest.get("items")) if is_a(node, "canvas")]


def is_paged(manifest: Node) -> bool:
    holders = [manifest, *nodes(manifest.get("sequences"))[:1]]
    return any("paged" in words_in(it.get("behavior") or it.get("viewingHint")) for it in holders)


def paintings_of(canvas: Node) -> list[Painting]:
    """The image that covers the most of the canvas comes first."""
    annotations = nodes(canvas.get("images"))
    annotations += [it for page in nodes(canvas.get("items")) for it in nodes(page.get("items"))]
    width, height = size_of(canvas)
    paintings = []
    for annotation in annotations:
        if "painting" in words_in(annotation.get("motivation", "painting")):
            area = box_in(annotation.get("target") or annotation.get("on"), width, height)
            for body in nodes(annotation.get("body") or annotation.get("resource")):
                for image, crop in _images_in(body):
                    paintings.append(Painting(image, crop, area))
                    break
    return sorted(paintings, key=lambda it: -it.area[2] * it.area[3] if it.area else -(2**63))


def _images_in(body: Node) -> Iterator[tuple[Node, Box | None]]:
    if is_a(body, "choice"):
        for name in ("default", "items", "item"):
            for choice in nodes(body.get(name)):
                yield from _images_in(choice)
    elif is_a(body, "specificresource"):
        for source in nodes(body.get("source") or body.get("full")):
            for image, _ in _images_in({"type": "Image", **source}):
                yield image, box_in({"selector": body.get("selector")}, *size_of(image))
    elif is_a(body, "image") or str(body.get("format")).startswith("image/"):
        yield body, None


def metadata_of(manifest: Node, canvas: Node) -> dict[str, Any]:
    """A field with several values, or in several languages, is a list."""
    title, *other_titles = texts(manifest.get("label")) or [""]
    fields = {"title": [title], "other titles": other_titles, "canvas": texts(canvas.get("label"))}
    fields |= _stated_fields(manifest, fields) | _stated_fields(canvas, fields)
    return {name: each if each[1:] else each[0] for name, each in fields.items() if any(each)}


def _stated_fields(node: Node, labels: dict[str, list[str]]) -> dict[str, list[str]]:
    stated = [(name, node.get(key)) for name, keys in _FIELDS.items() for key in keys]
    stated += [("attribution", it.get("value")) for it in nodes(node.get("requiredStatement"))]
    stated += [("provider", it.get("label")) for it in nodes(node.get("provider"))]
    stated += [
        (" ".join(label_of(it).split())[:200] or "note", it.get("value"))
        for it in nodes(node.get("metadata"))
    ]
    fields: dict[str, list[str]] = {}
    for name, value in stated:
        if name.casefold() == "title":
            name, value = "other titles", [labels["other titles"], value]
            value = [text for text in texts(value) if text.split() != labels["title"][0].split()]
        if values := texts(value):
            name = next((known for known in fields if known.casefold() == name.casefold()), name)
            fields[name] = list(dict.fromkeys(fields.get(name, []) + values))
    return fields


def annotation_pages_of(node: Node) -> list[Node]:
    return nodes(node.get("annotations")) + nodes(node.get("otherContent"))


def annotations_of(page: Node) -> list[Node] | None:
    """None if the page is only a reference to one."""
    listed = page.get("items", page.get("resources"))
    return None if listed is None else nodes(listed)


def canvas_id_in(annotation: Node) -> str:
    for target in nodes(annotation.get("target") or annotation.get("on")):
        source = nodes(target.get("source") or target.get("full")) or [target]
        return id_of(source[0]).partition("#")[0]
    return ""


def mark_of(annotation: Node, canvas: Node) -> Mark | None:
    """None for transcriptions, which would make a region of every line of text."""
    motivations = words_in(annotation.get("motivation"))
    if motivations.isdisjoint(_MARKS | {"tagging"}):
        return None
    tags: list[str] = []
    notes: list[str] = []
    bodies = nodes(annotation.get("body") or annotation.get("resource"))
    for body in bodies + [{"value": text} for text in as_list(annotation.get("bodyValue"))]:
        purposes = words_in(body.get("purpose")) or motivations
        is_tag = is_a(body, "tag") or purposes == {"tagging"}
        (tags if is_tag else notes).extend(texts(body.get("value") or body.get("chars")))
    box = box_in(annotation.get("target") or annotation.get("on"), *size_of(canvas))
    return Mark(box, tuple(tags), "\n".join(notes))
