"""PDF pages, drawn by PDFium. A page's pixels are counted at 300 dots an inch."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
import pyvips

from borso.errors import UnreadableImage
from borso.imaging.formats.page import Page, from_array
from borso.imaging.source import Box, Source, opened, read_bytes, scale_box, truncated

_PIXELS_PER_POINT = 300 / 72
# Scans are often wrapped at one pixel a point, which makes pages metres wide.
_LONGEST_SIDE = 12_000
_ONE_THREAD = threading.Lock()  # PDFium is not thread-safe, even across documents


@contextmanager
def _document(source: Source) -> Iterator[pdfium.PdfDocument]:
    # PDFium would rebuild a file that is cut short, and draw its missing pages blank.
    if b"%%EOF" not in read_bytes(source, -(2**20)).rstrip(b"\0 \r\n")[-2048:]:
        raise truncated("PDF")
    with _ONE_THREAD, opened(source) as file:
        try:
            with pdfium.PdfDocument(file) as document:
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
                raise UnreadableImage(
                    "The PDF is protected by a password. Save a copy without one."
                ) from error
            raise


def count_pages(source: Source) -> int:
    with _document(source) as document:
        return len(document)


def open_pdf(source: Source, number: int) -> Page:
    with _document(source) as document:
        points = document.get_page_size(number)
    scale = min(_PIXELS_PER_POINT, _LONGEST_SIDE / max(points))
    width, height = (max(1, round(side * scale)) for side in points)

    def read(box: Box, shrink: float) -> pyvips.Image:
        # Drawn at twice the size, since PDFium's own reduction of a scan is coarse.
        shrink = max(1, shrink / 2)
        size = (max(1, round(width / shrink)), max(1, round(height / shrink)))
        x, y, w, h = scale_box(box, (width, height), size)
        with _document(source) as document:
            bitmap = pdfium.PdfBitmap.new_native(w, h, pdfium_c.FPDFBitmap_BGR, rev_byteorder=True)
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, w, h)
            flags = pdfium_c.FPDF_ANNOT | pdfium_c.FPDF_REVERSE_BYTE_ORDER
            page = document[number]
            pdfium_c.FPDF_RenderPageBitmap(bitmap, page, -x, -y, *size, 0, flags)
            samples = bitmap.to_numpy().copy()
            bitmap.close()
        return from_array(samples)

    return Page(width, height, read, streams=True)
