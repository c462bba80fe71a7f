"""Downloads a canvas's image from the first of its addresses that gives it."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from borso.errors import InvalidInput
from indexer.sources.fetching import Fetcher
from indexer.sources.iiif_documents import Painting
from indexer.sources.iiif_sizes import base_of, service_of, sized_url, whole_url
from indexer.sources.iiif_values import Node, id_of, resolved


class Downloads:
    """Remembers the hosts whose manifests do not tell enough to ask for a size."""

    def __init__(self, fetcher: Fetcher, read: Callable[[str], Node], max_file_bytes: int) -> None:
        self._fetcher = fetcher
        self._read = read
        self._max_file_bytes = max_file_bytes
        self._hosts_to_ask_first: set[str] = set()

    def download(self, painting: Painting, base: str, target: BinaryIO) -> None:
        refusal = InvalidInput(
            "The canvas shows a part of its image, which the server cannot cut out."
            if painting.crop
            else "The image has no address."
        )
        tried = set()
        for url in self._addresses(painting, base):
            if url not in tried:
                tried.add(url)
                try:
                    self._fetcher.download_picture(
                        resolved(base, url), target, self._max_file_bytes
                    )
                    return
                except InvalidInput as error:
                    refusal = error
        raise refusal

    def _addresses(self, painting: Painting, base: str) -> Iterator[str]:
        """Best first. The service's own description costs a request, so it is asked for late."""
        image, crop = painting.image, painting.crop
        service = service_of(image)
        if service:
            root = resolved(base, base_of(service))
            host = "/".join(root.split("/")[:3])
            if host not in self._hosts_to_ask_first and (url := sized_url(service, image, crop)):
                yield url
                self._hosts_to_ask_first.add(host)
            try:
                service = {**service, **self._read(f"{root}/info.json"), "id": root}
            except InvalidInput:
                service = {**service, "id": root}
            if url := sized_url(service, image, crop):
                yield url
        if crop:
            return  # the other addresses give the whole image
        if id_of(image):
            yield id_of(image)
        if service:
            yield whole_url(service)
