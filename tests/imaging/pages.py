"""Seeded pages with pictures at known places, and other ways of photographing a page."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 730, 1024
LETTERS = "eeeeetttaaaoooiinnssrrhhlldcumfpgwyb"


def printed(seed, columns=1, font=None, letters=LETTERS, ruled=False):
    """A page of type, with a heading and paragraphs."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(10, 24 if columns == 1 else 17))
    page = Image.new("RGB", (WIDTH, HEIGHT), tuple(rng.integers(215, 250) - np.array([0, 6, 22])))
    pen, ink = ImageDraw.Draw(page), tuple(rng.integers(10, 70, 3))
    body, heading = (
        ImageFont.truetype(font, s) if font else ImageFont.load_default(s) for s in (size, 34)
    )

    def line(length, face):
        words = ["".join(rng.choice(list(letters), rng.integers(2, 9))) for _ in range(30)]
        text = " ".join(words).capitalize()
        return text[: int(0.97 * len(text) * length / face.getlength(text))]

    pen.text((170, 45), line(380, heading).upper()[:16], ink, heading)
    column = (WIDTH - 120 + 20) // columns
    for left in range(60, WIDTH - 100, column):
        for top in np.arange(110, HEIGHT - 90, size * rng.uniform(1.15, 1.5)):
            length = (column - 20) * (1 if rng.random() < 0.88 else rng.uniform(0.2, 0.9))
            pen.text((left, int(top)), line(length, body), ink, body)
    if ruled:
        pen.rectangle((48, 100, WIDTH - 48, HEIGHT - 56), outline=ink, width=2)
    return np.array(page)


def miniature(seed):
    """Overlapping shapes on a coloured ground."""
    rng = np.random.default_rng(seed)
    pixels = np.full((400, 400, 3), rng.integers(20, 150, 3), np.uint8)
    for _ in range(40):
        shape = rng.integers(0, 400, 2).tolist(), rng.integers(10, 70, 2).tolist()
        cv2.ellipse(
            pixels, *shape, rng.uniform(0, 180), 0, 360, rng.integers(0, 220, 3).tolist(), -1
        )
    return pixels


def line_drawing(picture, rng):
    """How much ink, from 0 to 1, a pen would put where the picture has edges."""
    grey = cv2.equalizeHist(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    if rng.random() < 0.5:
        edges = cv2.Canny(cv2.GaussianBlur(grey, (0, 0), 1.4), 30, 80)
        lines = cv2.dilate(edges, np.ones((rng.integers(1, 3),) * 2, np.uint8))
    else:
        soft = cv2.GaussianBlur(grey, (0, 0), 1.2)
        lines = cv2.adaptiveThreshold(soft, 255, 0, cv2.THRESH_BINARY_INV, 11, 6)
    return cv2.GaussianBlur(lines.astype(np.float32) / 255, (0, 0), 0.5)


def composed(page, pictures, seed, drawn=0.4):
    """The page with the pictures set into its text, that share of them as line drawings."""
    rng = np.random.default_rng(seed)
    page, boxes = page.copy(), []
    height, width = page.shape[:2]
    paper = np.percentile(page[height // 4 : -height // 4, width // 4 : -width // 4], 75, (0, 1))
    rows, columns = {1: (1, 1), 2: (2, 1)}.get(len(pictures), (2, 2))
    room = np.array([0.72 * width / columns, 0.76 * height / rows])
    for picture, slot in zip(pictures, rng.permutation(rows * columns), strict=False):
        shape = np.array(picture.shape[1::-1]).clip(max(picture.shape) // 2)
        w, h = (shape * min((room - 24) / shape) * rng.uniform(0.65, 1)).astype(int)
        corner = (0.14 * width, 0.07 * height) + room * (slot % columns, slot // columns)
        x, y = (corner + 12 + rng.random(2) * (room - 24 - (w, h))).astype(int)
        margin = int(rng.integers(0, 13))
        page[y - margin : y + h + margin, x - margin : x + w + margin] = paper
        picture = cv2.resize(picture, (w, h), interpolation=cv2.INTER_AREA)
        if rng.random() < drawn:
            picture = paper * (1 - 0.85 * line_drawing(picture, rng)[..., None])
        page[y : y + h, x : x + w] = picture
        boxes.append((int(x), int(y), int(w), int(h)))
    return page, boxes


def _toned(change):
    return lambda page, boxes: (np.clip(change(page / 255) * 255, 0, 255).astype(np.uint8), boxes)


def _moved(page, boxes, matrix, size, surround):
    page = cv2.warpAffine(page, matrix, size, borderValue=(surround,) * 3)
    corners = [
        np.float32([[[x, y], [x + w, y], [x, y + h], [x + w, y + h]]]) for x, y, w, h in boxes
    ]
    return page, [cv2.boundingRect(cv2.transform(points, matrix)) for points in corners]


def _on_surround(shade, angle, exposure=1.0):
    def photograph(page, boxes):
        height, width = page.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 0.8)
        return _moved((page * exposure).astype(np.uint8), boxes, matrix, (width, height), shade)

    return photograph


def _small(page, boxes):
    page = cv2.resize(page, None, None, 0.5, 0.5, cv2.INTER_AREA)
    return page, [tuple(value // 2 for value in box) for box in boxes]


def _opening(page, boxes):
    width = page.shape[1]
    facing = [(2 * width - x - w, y, w, h) for x, y, w, h in boxes]
    return np.hstack([page, page[:, ::-1]]), boxes + facing


def _sideways(page, boxes):
    return np.ascontiguousarray(page.swapaxes(0, 1)), [(y, x, h, w) for x, y, w, h in boxes]


def _stained(page, boxes):
    rng = np.random.default_rng(int(page[::50, ::50].sum()))
    damp = cv2.resize(
        rng.random((9, 7), np.float32), page.shape[1::-1], None, 0, 0, cv2.INTER_CUBIC
    )
    blots = np.clip((damp - 0.75) * 6, 0, 1)[..., None] * (0.18, 0.27, 0.42)
    behind = 0.25 * (1 - cv2.blur(page[::-1, ::-1], (3, 3)) / 255)
    return (page * (1 - blots) * (1 - behind)).astype(np.uint8), boxes


def _heavy_pen(page, boxes):
    return cv2.blur(cv2.erode(page, np.ones((3, 3), np.uint8)), (2, 2)), boxes


def _grey(page):
    return np.repeat(page @ [[0.3], [0.59], [0.11]], 3, axis=2)


VARIANTS = {
    "as photographed": lambda page, boxes: (page, boxes),
    "recoloured": _toned(lambda page: page[..., ::-1] * (0.95, 1, 0.8)),
    "greyscale": _toned(_grey),
    "dark and yellow": _toned(lambda page: page**1.5 * (0.7, 0.6, 0.42)),
    "faded": _toned(lambda page: 0.4 + 0.6 * page),
    "microfilm": _toned(lambda page: (_grey(page) - 0.2) * 1.6),
    "lit from one side": _toned(lambda page: page * np.linspace(0.6, 1, page.shape[1])[:, None]),
    "stained, more show-through": _stained,
    "heavy pen": _heavy_pen,
    "half size": _small,
    "dark surround, askew": _on_surround(15, 2),
    "light surround": _on_surround(250, -1, exposure=0.75),
    "two pages open": _opening,
    "on its side": _sideways,
}
