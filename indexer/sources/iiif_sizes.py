"""Chooses the address of a IIIF image at a size that its service must be able to give."""

import math
import re

from borso.imaging.source import Box
from indexer.sources.iiif_documents import size_of
from indexer.sources.iiif_values import Node, as_list, id_of, is_a, nodes, number

# Twice a preview's side, so that a region cut from a page still has detail.
LONGEST_SIDE = 2048

_IMAGE_API = re.compile(r"iiif\.io/api/image|/iiif/image-api|^level\d$")


def service_of(image: Node) -> Node | None:
    for service in nodes(image.get("service")):
        is_typed = is_a(service, "imageservice1", "imageservice2", "imageservice3")
        if id_of(service) and (is_typed or any(map(_IMAGE_API.search, _declarations(service)))):
            return service
    return None


def base_of(service: Node) -> str:
    return id_of(service).removesuffix("/info.json").rstrip("/")


def version_of(service: Node) -> int:
    """Each service has its own, whatever the manifest's is."""
    declared = " ".join(_declarations(service))
    if is_a(service, "imageservice3") or "/image/3" in declared:
        return 3
    if is_a(service, "imageservice1") or re.search("/image/1|/image-api/", declared):
        return 1
    return 2


def level_of(service: Node) -> int:
    level = re.search(r"level(\d)", " ".join(_declarations(service)))
    return int(level[1]) if level else 0


def may_cut(service: Node | None) -> bool:
    """A manifest need not state the level, and then only the service itself can tell."""
    return service is not None and "level0" not in " ".join(_declarations(service))


def typed(service: Node) -> Node:
    """As a version 3 manifest must describe it: with a type, which stands in for its context."""
    kept = {name: it for name, it in service.items() if name not in ("@context", "@type", "type")}
    return kept | {"type" if "id" in service else "@type": f"ImageService{version_of(service)}"}


def sized_url(service: Node, image: Node, crop: Box | None = None) -> str | None:
    """None if that takes more than this description of the service tells."""
    width, height = size_of(service) if all(size_of(service)) else size_of(image)
    if level_of(service) == 0 and (crop or "sizeByW" not in _supported(service)):
        return None if crop else _listed_url(service, width, height)
    region = "full"
    if crop:
        region, (width, height) = ",".join(map(str, crop)), crop[2:]
    if not (width and height):
        return None
    scale = min(LONGEST_SIDE / max(width, height), _scale(service, width, height))
    if scale >= 1:
        return whole_url(service, region)
    return _url(service, region, f"{max(1, math.floor(width * scale + 1e-9))},")


def _listed_url(service: Node, width: int, height: int) -> str | None:
    listed = sorted(filter(all, map(size_of, nodes(service.get("sizes")))))
    if not listed:
        return None
    w, h = next((size for size in listed if max(size) >= 0.75 * LONGEST_SIDE), listed[-1])
    only_thumbnails = max(w, h) < min(LONGEST_SIDE / 4, max(width, height))
    if (w, h) == (width, height) or (only_thumbnails and _scale(service, width, height) >= 1):
        return whole_url(service)
    return _url(service, "full", f"{w},{h}" if version_of(service) == 3 else f"{w},")


def whole_url(service: Node, region: str = "full") -> str:
    return _url(service, region, "max" if version_of(service) == 3 else "full")


def _url(service: Node, region: str, size: str) -> str:
    quality = "native" if version_of(service) == 1 else "default"
    return f"{base_of(service)}/{region}/{size}/0/{quality}.jpg"


def _declarations(service: Node) -> list[str]:
    values = (service.get(name) for name in ("profile", "@context", "protocol"))
    return [each for value in values for each in as_list(value) if isinstance(each, str)]


def _profiles(service: Node) -> list[Node]:
    """Version 3 states limits and features on the service, and version 2 in its profile."""
    return [service, *nodes(service.get("profile"))]


def _supported(service: Node) -> list[object]:
    lists = (it.get("supports") or it.get("extraFeatures") for it in _profiles(service))
    return [feature for each in lists for feature in as_list(each)]


def _scale(service: Node, width: int, height: int) -> float:
    """The most by which the service will scale an image of this size."""
    widest, tallest, area = (
        max(number(profile.get(name)) for profile in _profiles(service)) or math.inf
        for name in ("maxWidth", "maxHeight", "maxArea")
    )
    tallest = widest if tallest == math.inf else tallest
    # The server rounds the height that it derives, perhaps upwards.
    by_area = math.inf if area >= width * height else math.sqrt(area / (width * height)) * 0.995
    return min(widest / max(width, 1), tallest / max(height, 1), by_area)
