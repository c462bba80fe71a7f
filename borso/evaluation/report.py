"""The results as JSON, and as one HTML page that needs no other file."""

import tempfile
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path

from pydantic_core import to_json

from borso.errors import InvalidInput
from borso.evaluation.coding import thumbnail_of
from borso.evaluation.dataset import Dataset
from borso.evaluation.describer import Describer
from borso.evaluation.figures import figures
from borso.evaluation.results import Results
from borso.evaluation.retrieval import Example
from borso.evaluation.tables import Table, name_of, summary, tables

PAGE = "report.html"
DATA = "results.json"

_THUMBNAIL = 128
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 1100px;
  margin: 2em auto; padding: 0 1em }
h2 { margin: 2em 0 0 } p { max-width: 75ch }
.table { overflow: auto; max-height: 36em } table { border-collapse: collapse }
th, td { padding: .2em .8em; border-bottom: 1px solid #ddd; text-align: left;
  font-variant-numeric: tabular-nums }
th { position: sticky; top: 0; background: #f4f4f4 }
.charts { display: flex; flex-wrap: wrap; gap: 2em; margin-top: 1.5em }
figure { margin: 0 } .charts figure { width: 500px; max-width: 100% }
.charts figcaption { font-weight: 600 } svg text { font-size: 12px; fill: #222 }
.example { display: flex; gap: 8px; margin: 1em 0; overflow-x: auto }
.example figure { flex: 0 0 128px; font-size: 12px; overflow-wrap: anywhere; border-top: 4px solid }
.example img { display: block; width: 128px; height: 110px; object-fit: contain; background: #eee }
.right { color: #00694c } .wrong { color: #b03a00 }
"""


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InvalidInput(
            f"The report cannot be written to {folder}: {error.strerror}. Give another --output."
        ) from None


def check_writable(folder: Path) -> None:
    """Before the work, rather than after it."""
    with _writing(folder):
        tempfile.TemporaryFile(dir=folder).close()


def save(describer: Describer, dataset: Dataset, results: Results, folder: Path) -> None:
    galleries = _galleries(results)
    names = {name for each in galleries.values() for e in each for name in (e.query, *e.results)}
    items = [item for item in dataset.items if item.name in names]
    jpegs = describer.each_image(
        "Writing the report", lambda item: describer.isolated(thumbnail_of, item, _THUMBNAIL), items
    )
    shown = {
        item.name: (jpeg or b"", ", ".join(item.concepts) or item.name)
        for item, jpeg in zip(items, jpegs, strict=True)
    }
    with _writing(folder):
        (folder / DATA).write_bytes(to_json(results, indent=2))
        (folder / PAGE).write_text("\n".join(_page(results, galleries, shown)), "utf-8")


def _galleries(results: Results) -> dict[str, Sequence[Example]]:
    galleries: dict[str, Sequence[Example]] = {}
    if results.retrieval:
        best = max(results.retrieval, key=lambda r: r.mean_average_precision)
        name = f"{name_of(best.descriptor, best.size)}, {best.metric}"
        galleries[f"Searches by {name}, from good to poor"] = best.examples
    if results.same_picture:
        surest = max(results.same_picture, key=lambda s: s.accuracy)
        name = f"{name_of(surest.descriptor, surest.size)}, {surest.metric}"
        galleries[f"Same-picture queries missed by {name}"] = surest.examples
    return {title: examples for title, examples in galleries.items() if examples}


def _page(
    results: Results,
    galleries: Mapping[str, Sequence[Example]],
    shown: Mapping[str, tuple[bytes, str]],
) -> Iterator[str]:
    def picture(name: str, role: str) -> str:
        jpeg, caption = shown[name]
        return (
            f'<figure class="{role}"><img alt="{escape(name)}" title="{escape(name)}" '
            f'src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
            f"<figcaption><b>{role.title()}</b> <bdi>{escape(caption)}</bdi></figcaption></figure>"
        )

    title = escape(f"Evaluation of {results.source}")
    yield '<!doctype html><html lang="en"><meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>"
    yield from (f"<p>{escape(line)}</p>" for line in (summary(results), *results.notes))
    charts = figures(results)
    for table in tables(results):
        yield from _table(table)
        yield f'<div class="charts">{"".join(charts.get(table.title, ()))}</div>'
    for heading, examples in galleries.items():
        yield f"<h2>{escape(heading)}</h2>"
        for example in examples:
            roles = ("right" if relevant else "wrong" for relevant in example.relevant)
            found = "".join(map(picture, example.results, roles))
            yield f'<div class="example">{picture(example.query, "query")}{found}</div>'


def _table(table: Table) -> Iterator[str]:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    yield f"<h2>{escape(table.title)}</h2><p>{escape(table.explanation)}</p>"
    yield f'<div class="table" tabindex="0"><table>{row("th", table.headings)}'
    yield from (row("td", cells) for cells in table.rows)
    yield "</table></div>"
