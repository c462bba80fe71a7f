"""Tags and regions as W3C Web Annotations, and a list of images as a IIIF 3 manifest.

`api` is the address of Borso's API. An image that did not come from IIIF gets its canvas there.
"""

import html
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.exports.rows import concept_column, image_batches
from borso.archive.images import Image, Tag, load_images
from borso.archive.scope import EVERYTHING
from borso.catalog.columns import among
from borso.catalog.tables import images
from borso.imaging.previews import PREVIEW_SIZE

Node = dict[str, Any]

_ANNOTATION_CONTEXT = "http://www.w3.org/ns/anno.jsonld"
_PRESENTATION_CONTEXT = "http://iiif.io/api/presentation/3/context.json"


def annotation_chunks(archive: Archive, image_ids: Sequence[int], api: str) -> Iterator[bytes]:
    def batches() -> Iterator[list[Node]]:
        authorities = concept_column(archive, "authority")
        for batch in image_batches(archive, image_ids):
            with archive.database.read() as connection:
                parents = {image.parent for image in batch if image.parent}
                pages = {it.id: it for it in load_images(connection, archive, EVERYTHING, parents)}
            yield [
                annotation
                for image in batch
                for annotation in _annotations(
                    image, pages.get(image.parent or 0), api, authorities
                )
            ]

    page = {"@context": _ANNOTATION_CONTEXT, "id": f"{api}/export?format=annotations"}
    return _with_items(page | {"type": "AnnotationPage"}, batches())


def manifest_chunks(archive: Archive, image_ids: Sequence[int], api: str) -> Iterator[bytes]:
    def batches() -> Iterator[list[Node]]:
        authorities = concept_column(archive, "authority")
        for batch in image_batches(archive, image_ids):
            regions = defaultdict(list)
            on_these = among(images.c.parent_id, (image.id for image in batch))
            with archive.database.read() as connection:
                ids = connection.scalars(
                    sa.select(images.c.id).where(on_these).order_by(images.c.id)
                )
                for region in load_images(connection, archive, EVERYTHING, ids):
                    regions[region.parent].append(region)
            yield [_canvas(it, regions[it.id], api, authorities) for it in batch if it.width]

    manifest = {"@context": _PRESENTATION_CONTEXT, "id": f"{api}/export?format=iiif"}
    label = {"en": ["Images from Borso"]}
    return _with_items(manifest | {"type": "Manifest", "label": label}, batches())


def _with_items(head: Node, batches: Iterable[list[Node]]) -> Iterator[bytes]:
    yield json.dumps(head | {"items": []}).removesuffix("]}").encode()
    separator = "\n"
    for batch in filter(None, batches):
        yield (separator + ",\n".join(json.dumps(it, ensure_ascii=False) for it in batch)).encode()
        separator = ",\n"
    yield b"\n]}\n"


def _place(image: Image, api: str) -> Node:
    """The image's canvas, and the area of it that the image fills."""
    size = {"width": image.width, "height": image.height}
    own = {"canvas": f"{api}/images/{image.id}/canvas", **size, "area": [0, 0, *size.values()]}
    link = image.link if image.link and image.parent is None else {}
    has_size = link.get("width") and link.get("height")
    return own | {
        key: value for key, value in link.items() if has_size or key not in (*size, "area")
    }


def _annotations(
    image: Image, page: Image | None, api: str, authorities: dict[str, str | None]
) -> list[Node]:
    """One for each tag. A region without a tag is a highlight."""
    place = _place(page or image, api)
    canvas: Node = {"id": place["canvas"], "type": "Canvas"}
    if "manifest" in place:
        canvas["partOf"] = [{"id": place["manifest"], "type": "Manifest"}]
    target: Node = {"type": "SpecificResource", "source": canvas}
    if page and page.width and page.height and image.box:
        left, top, width, height = place["area"]
        across, down = width / page.width, height / page.height
        x, y, w, h = image.box
        box = (left + x * across, top + y * down, max(1, w * across), max(1, h * down))
        target["selector"] = {
            "type": "FragmentSelector",
            "conformsTo": "http://www.w3.org/TR/media-frags/",
            "value": "xywh=" + ",".join(str(round(each)) for each in box),
        }
    address = f"{api}/images/{image.id}"
    annotations = [
        {"id": f"{address}/tags/{quote(tag.concept, safe='')}", **_tagging(tag, authorities)}
        for tag in image.tags
        if tag.present
    ]
    if page and not annotations:
        annotations = [{"id": f"{address}#region", "motivation": "highlighting"}]
    return [{"type": "Annotation", **annotation, "target": target} for annotation in annotations]


def _tagging(tag: Tag, authorities: dict[str, str | None]) -> Node:
    word = {"type": "TextualBody", "purpose": "tagging", "value": tag.concept}
    bodies = [word | {"format": "text/plain"}]
    if authority := authorities.get(tag.concept):
        bodies.append({"type": "SpecificResource", "purpose": "identifying", "source": authority})
    annotation: Node = {"motivation": "tagging", "body": bodies}
    if tag.decided_at:
        annotation["created"] = tag.decided_at.strftime("%Y-%m-%dT%H:%M:%SZ")
    if tag.source == "curator":
        annotation["creator"] = {"type": "Person", "nickname": tag.author}
    return annotation


def _canvas(
    image: Image, regions: list[Image], api: str, authorities: dict[str, str | None]
) -> Node:
    place, address = _place(image, api), f"{api}/images/{image.id}"
    target = place["canvas"]
    if place["area"] != [0, 0, place["width"], place["height"]]:
        target += "#xywh=" + ",".join(map(str, place["area"]))
    painting: Node = {"id": f"{address}/painting", "type": "Annotation", "motivation": "painting"}
    painting |= {"body": _painted(place, address), "target": target}
    painting_page = {"id": f"{address}/paintings", "type": "AnnotationPage"}
    canvas = {
        "id": place["canvas"],
        "type": "Canvas",
        "label": {"none": [image.name]},
        "width": place["width"],
        "height": place["height"],
        "items": [painting_page | {"items": [painting]}],
    }
    if image.metadata:
        canvas["metadata"] = [
            {"label": {"none": [field]}, "value": {"none": list(map(_plain, values))}}
            for field, value in image.metadata.items()
            if (values := value if isinstance(value, list) else [value])
        ]
    if "manifest" in place:
        canvas["partOf"] = [{"id": place["manifest"], "type": "Manifest"}]
    marks = _annotations(image, None, api, authorities)
    marks += [it for region in regions for it in _annotations(region, image, api, authorities)]
    if marks:
        canvas["annotations"] = [
            {"id": f"{address}/tags", "type": "AnnotationPage", "items": marks}
        ]
    return canvas


def _painted(place: Node, address: str) -> Node:
    """The publisher's own image if there is one, which a viewer can show without a key."""
    if not place.get("image"):
        preview = f"{address}/thumbnail?size={PREVIEW_SIZE}"
        return {"id": preview, "type": "Image", "format": "image/jpeg"}
    body = {"id": place["image"], "type": "Image"}
    if place["service"]:
        body["service"] = [place["service"]]
    if "crop" not in place:
        return body
    selector = {"type": "ImageApiSelector", "region": ",".join(map(str, place["crop"]))}
    part = {"id": f"{address}/part", "type": "SpecificResource"}
    return part | {"source": body, "selector": selector}


def _plain(value: Any) -> str:
    """Viewers render values as HTML. In labels, IIIF forbids it."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"<span>{html.escape(text)}</span>" if "<" in text else text
