"""Small charts as inline SVG."""

from collections.abc import Mapping, Sequence
from html import escape
from math import ceil, floor, log10

Point = tuple[float, float]

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000", "#888")
MOST_SERIES = len(_COLOURS)
_LEFT, _TOP, _WIDTH, _HEIGHT = 48, 10, 430, 220
_LINE = 20


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def _figure(title: str, height: int, parts: Sequence[str]) -> str:
    caption = escape(title)
    return (
        f'<figure><figcaption>{caption}</figcaption><svg viewBox="0 0 500 {height}" role="img" '
        f'aria-label="{caption}">{"".join(parts)}</svg></figure>'
    )


def bars(title: str, values: Mapping[str, float]) -> str:
    """For values from 0 to 1, highest first."""
    parts, top = [], max(*values.values(), 1e-9)
    for row, (name, value) in enumerate(sorted(values.items(), key=lambda each: -each[1])):
        y, length = row * _LINE, 190 * value / top
        parts += [
            _text(260, y + 13, name, "end"),
            f'<rect x="266" y="{y + 2}" width="{length:.1f}" height="14" fill="{_COLOURS[0]}"/>',
            _text(270 + length, y + 13, f"{value:.3f}"),
        ]
    return _figure(title, len(values) * _LINE, parts)


def round_ticks(values: Sequence[float]) -> list[float]:
    """A few round numbers that span the values."""
    low, high = min(values), max(values)
    span = max(high - low, 0.02)
    power = 10.0 ** floor(log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 6 >= span)
    first = floor(low / step)
    return [round(n * step, 10) for n in range(first, max(ceil(high / step), first + 1) + 1)]


def chart(
    title: str, across: str, lines: Mapping[str, Sequence[Point]], dots: Sequence[Point] = ()
) -> str:
    """Up to MOST_SERIES lines, over a cloud of dots."""
    points = [*dots, *(point for line in lines.values() for point in line)]
    xs, ys = (round_ticks(values) for values in zip(*points, strict=True))

    def place(x: float, y: float) -> Point:
        right, up = (x - xs[0]) / (xs[-1] - xs[0]), (y - ys[0]) / (ys[-1] - ys[0])
        return round(_LEFT + _WIDTH * right, 1), round(_TOP + _HEIGHT * (1 - up), 1)

    def dot(point: Point, paint: str) -> str:
        x, y = place(*point)
        return f'<circle cx="{x}" cy="{y}" r="2.5" fill="{paint}"/>'

    bottom = _TOP + _HEIGHT
    parts = [_text(place(x, 0)[0], bottom + 16, f"{x:g}", "middle") for x in xs]
    parts.append(_text(_LEFT + _WIDTH / 2, bottom + 34, across, "middle"))
    for tick in ys:
        y = place(0, tick)[1]
        parts.append(f'<path d="M{_LEFT} {y}h{_WIDTH}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 6, y + 4, f"{tick:g}", "end"))
    parts += [dot(point, "#5555") for point in dots]
    for row, ((name, line), colour) in enumerate(zip(lines.items(), _COLOURS, strict=False)):
        path = " ".join("{},{}".format(*place(*point)) for point in line)
        y = bottom + 52 + row * _LINE
        parts += [
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>',
            *(dot(point, colour) for point in line),
            f'<path d="M{_LEFT} {y - 4}h20" stroke="{colour}" stroke-width="3"/>',
            _text(_LEFT + 26, y, name),
        ]
    return _figure(title, bottom + 44 + len(lines) * _LINE, parts)
