"""`borso train`, `borso predict`, and their kin for concepts and models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import concepts
from app.cli.concepts import print_concepts
from app.cli.terminal import AsJson, opened_archive, print_json, print_table

if TYPE_CHECKING:
    from borso.archive.models import Model

commands = typer.Typer()
models = typer.Typer(help="List trained models, and put one back.", no_args_is_help=True)
commands.add_typer(concepts.commands, name="concepts")
commands.add_typer(models, name="models")


@commands.command()
def train(
    descriptor: Annotated[
        str | None, typer.Option(help="Train on this descriptor, now and from now on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn every concept from the tags now, and show how well each is learnt."""
    from app.cli.progress import run_job
    from borso.archive.concepts import list_concepts
    from borso.archive.keys import COMMAND_LINE
    from borso.archive.training import request_training

    with opened_archive() as archive:
        job = request_training(archive, descriptor=descriptor, author=COMMAND_LINE.name)
        report = run_job(archive, job.id).result or {}
        found = list_concepts(archive)
    print_concepts(found, as_json)
    if found and not as_json:
        print(f"Learnt {len(report['trained'])} of {len(found)} on {report['descriptor']}.")


@commands.command()
def predict(
    image: Annotated[Path, typer.Argument(exists=True, dir_okay=False, resolve_path=True)],
    limit: Annotated[int, typer.Option(min=1, help="How many concepts to show.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show which concepts a picture is likely to have."""
    from borso.archive import suggestions

    with opened_archive() as archive:
        found = suggestions.predict(archive, image)
    if as_json:
        print_json(found)
    elif found.predictions:
        rows = ((each.concept, f"{each.probability:.2f}") for each in found.predictions[:limit])
        print_table(("Concept", "Probability"), rows)
    else:
        print("No concept has been trained. Tag some images, then run `borso train`.")


@models.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show the versions that are kept."""
    from borso.archive.models import list_models

    with opened_archive() as archive:
        found = list_models(archive)
    if as_json:
        print_json(found)
    else:
        print_table(("Version", "Trained", "Descriptor", "Concepts", "mAP", ""), map(_row, found))


def _row(model: "Model") -> tuple[object, ...]:
    measured = [each.quality.average_precision for each in model.concepts if each.quality]
    return (
        model.version,
        f"{model.created_at:%Y-%m-%d %H:%M}",
        model.descriptor,
        len(model.concepts),
        f"{sum(measured) / len(measured):.2f}" if measured else "",
        "in use" if model.in_use else "",
    )


@models.command()
def restore(version: int) -> None:
    """Put a version back in use, until the next training."""
    from borso.archive.models import restore_model

    with opened_archive() as archive:
        restore_model(archive, version)
    print(f"Model {version} is in use.")
