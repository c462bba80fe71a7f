"""`borso evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.terminal import AsJson, opened_archive, print_json, print_table, printable
from borso.errors import InvalidInput

if TYPE_CHECKING:
    from borso.evaluation.results import Results

commands = typer.Typer()

_LEFT_OUT_SHOWN = 5
_MOST_ENTRIES = 65_536


def _list(*flags: str, metavar: str, help: str) -> Any:
    return typer.Option(*flags, metavar=f"{metavar},...", help=help, show_default=False)


@commands.command()
def evaluate(
    source: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            resolve_path=True,
            help="A folder with a sub-folder for each label, or a labels CSV. "
            "Without one, the archive's own tags.",
        ),
    ] = None,
    descriptor: Annotated[
        list[str] | None,
        _list(
            "--descriptor",
            "-d",
            metavar="NAME",
            help="Presets, or mgd, bovw or fisher on a local descriptor, as in bovw:sift or "
            "bovw:all. By default, those that the archive has.",
        ),
    ] = None,
    experiment: Annotated[
        list[str] | None,
        _list(
            "--experiment",
            "-e",
            metavar="NAME",
            help="retrieval, tagging, same-picture, index, diversity or samples. "
            "By default, those of the first four that the labels allow.",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        _list(metavar="NAME", help="default, cosine, l2, intersection or, only if named, skl."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column of labels; repeatable.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, resolve_path=True, help="The CSV's images."),
    ] = None,
    images: Annotated[int, typer.Option(min=2, help="Use at most this many images.")] = 2000,
    words: Annotated[list[str] | None, _list(metavar="N", help="Sizes for bovw.")] = None,
    gaussians: Annotated[list[str] | None, _list(metavar="N", help="Sizes for fisher.")] = None,
    area: Annotated[
        int | None,
        typer.Option(min=4000, max=1_000_000, help="Pixels for bovw, fisher and mgd:LOCAL."),
    ] = None,
    patches: Annotated[
        int | None, typer.Option(min=1000, help="Local descriptors to learn a dictionary from.")
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Draws of each sample, in the two studies.")
    ] = 2,
    other: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, resolve_path=True, help="Another collection, for samples."
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for results.json and report.html.")
    ] = Path("borso-evaluation"),
    as_json: AsJson = False,
) -> None:
    """Measure how well descriptors search and tag labelled images."""
    from app.cli.bars import one_bar
    from app.cli.labelled import read_labelled, read_unlabelled
    from borso.evaluation import experiments, report
    from borso.evaluation.archive_tags import tagged_images
    from borso.evaluation.describer import Describer
    from borso.evaluation.methods import Sizes

    sizes = Sizes(_numbers("--words", words), _numbers("--gaussians", gaussians), area)
    plan = experiments.Plan(
        _names(experiment), _names(descriptor), _names(metric), sizes, images, patches, repeats
    )
    if source is None and (label or folder):
        raise InvalidInput("--label and --folder go with a labels CSV: name one.")
    if other and "samples" not in plan.experiments:
        raise InvalidInput("--other goes with --experiment samples.")
    with opened_archive() as archive, one_bar() as progress:
        if source:
            dataset = read_labelled(source, label or (), folder, archive.folder)
        else:
            dataset = tagged_images(archive)
        foreign = read_unlabelled(other, archive.folder) if other else None
        report.check_writable(output)
        describer = Describer(archive, progress)
        results = experiments.evaluate(describer, dataset, plan, foreign)
        report.save(describer, dataset, results, output)
    if as_json:
        print_json(results)
    else:
        _print_results(results)
        print(f"The report is {printable(output / report.PAGE)}")


def _names(given: list[str] | None) -> list[str]:
    parts = (part.strip() for each in given or () for part in each.split(","))
    return list(dict.fromkeys(filter(None, parts)))


def _numbers(option: str, given: list[str] | None) -> list[int]:
    names = _names(given)
    if not all(n.isdecimal() and len(n) < 9 and 2 <= int(n) <= _MOST_ENTRIES for n in names):
        raise InvalidInput(f"{option} takes whole numbers from 2 to {_MOST_ENTRIES}, as in 64,256.")
    return [int(name) for name in names]


def _print_results(results: "Results") -> None:
    from borso.evaluation.tables import summary, tables

    print(printable(summary(results)))
    for table in tables(results):
        if not table.detailed:
            print(f"\n{table.title}")
            print_table(table.headings, table.rows)
    print()
    for name, reason in list(results.left_out.items())[:_LEFT_OUT_SHOWN]:
        print(printable(f"Left out {name}: {reason}"))
    if len(results.left_out) > _LEFT_OUT_SHOWN:
        print(f"The report lists {len(results.left_out) - _LEFT_OUT_SHOWN:,} more.")
    for note in results.notes:
        print(note)
