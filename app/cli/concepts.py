"""`borso concepts`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.terminal import AsJson, opened_archive, print_json, print_table

if TYPE_CHECKING:
    from borso.archive.concepts import Concept
    from borso.archive.history import Outcome

commands = typer.Typer(help="Tag images, and look after concepts.", no_args_is_help=True)


def print_concepts(found: "list[Concept]", as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    if not found:
        print("There are no concepts yet. Tag some images, or import a tagged catalogue.")
        return
    rows = []
    for each in found:
        shown = ["", "", ""]
        if quality := each.quality:
            at_least = ">" if quality.lower_bound else ""
            precision = "" if quality.precision is None else f"{at_least}{quality.precision:.2f}"
            shown = [
                precision,
                f"{quality.recall:.2f}",
                f"{at_least}{quality.average_precision:.2f}",
            ]
        rows.append((each.name, each.yes, each.no, *shown, each.needs or ""))
    print_table(("Concept", "Yes", "No", "Precision", "Recall", "AP", "Needs"), rows)


def _print_outcome(outcome: "Outcome") -> None:
    undo = f" To undo: borso concepts undo {outcome.change}" if outcome.change else ""
    print(f"Decisions changed: {outcome.changed:,}.{undo}")


@commands.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show each concept's decisions and its quality on held-out images."""
    from borso.archive.concepts import list_concepts

    with opened_archive() as archive:
        print_concepts(list_concepts(archive), as_json)


@commands.command()
def tag(
    concept: str,
    image_ids: Annotated[list[int], typer.Argument(metavar="ID...")],
    no: Annotated[bool, typer.Option("--no", help="Say that they do not show it.")] = False,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take the decision back.")] = False,
    whole_record: Annotated[
        bool, typer.Option("--whole-record", help="Also for their records' other views.")
    ] = False,
) -> None:
    """Say that images show a concept."""
    from borso.archive.keys import COMMAND_LINE
    from borso.archive.tagging import Decision, decide

    if no and withdraw:
        raise typer.BadParameter("Give --no or --withdraw, not both.")
    wanted = [Decision(image_id, concept, None if withdraw else not no) for image_id in image_ids]
    with opened_archive() as archive:
        _print_outcome(decide(archive, wanted, author=COMMAND_LINE.name, whole_record=whole_record))


@commands.command()
def review(
    concept: str,
    order: Annotated[
        Literal["likely", "informative"], typer.Option(help="Which images come first.")
    ] = "likely",
    limit: Annotated[int, typer.Option(min=1, help="How many images to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show a concept's suggestions, to answer with `tag` and `tag --no`."""
    from borso.archive.indexes import wait_for_rebuilds
    from borso.archive.review import review_queue
    from borso.archive.scope import EVERYTHING

    with opened_archive() as archive:
        wait_for_rebuilds(archive)
        queue = review_queue(archive, EVERYTHING, concept, order=order, limit=limit)
    if as_json:
        print_json(queue)
    elif not queue.items:
        print("Every image has an answer for this concept.")
    else:
        rows = ((f"{s.probability:.2f}", s.id, s.collection, s.name) for s in queue.items)
        print_table(("Probability", "Id", "Collection", "Name"), rows)


@commands.command()
def edit(
    concept: str,
    name: Annotated[str | None, typer.Option(help="A new name.")] = None,
    description: str | None = None,
    authority: Annotated[str | None, typer.Option(help="Its URI in a vocabulary.")] = None,
) -> None:
    """Rename or describe a concept."""
    from borso.archive.concepts import edit_concept

    fields = {"name": name, "description": description, "authority": authority}
    given = {field: value for field, value in fields.items() if value is not None}
    with opened_archive() as archive:
        edited = edit_concept(archive, concept, **given)
    row = edited.name, edited.description, edited.authority or ""
    print_table(("Concept", "Description", "Authority"), [row])


@commands.command()
def merge(concept: str, into: str) -> None:
    """Move a concept's decisions to another, and retire it."""
    from borso.archive.concepts import merge_concepts
    from borso.archive.keys import COMMAND_LINE

    with opened_archive() as archive:
        merged = merge_concepts(archive, concept, into, author=COMMAND_LINE.name)
    _print_outcome(merged)
    if merged.conflicts:
        print(f"Images with a yes for one and a no for the other: {merged.conflicts:,}.")


@commands.command()
def delete(concept: str) -> None:
    """Delete a concept. Its decisions stay in the history."""
    from borso.archive.concepts import delete_concept
    from borso.archive.keys import COMMAND_LINE

    with opened_archive() as archive:
        _print_outcome(delete_concept(archive, concept, author=COMMAND_LINE.name))


@commands.command()
def history(limit: Annotated[int, typer.Option(min=1)] = 20) -> None:
    """Show the latest changes to tags."""
    from borso.archive.history import list_tag_changes

    with opened_archive() as archive:
        changes = list_tag_changes(archive, limit=limit).items
    rows = []
    for each in changes:
        action = f"{each.action} (undone)" if each.undone else each.action
        when = f"{each.made_at:%Y-%m-%d %H:%M}"
        rows.append((each.id, when, each.author, action, each.concept or "", each.decisions))
    print_table(("Change", "When", "Author", "Action", "Concept", "Decisions"), rows)


@commands.command()
def undo(change: int) -> None:
    """Put back what stood before a change, except where it has been changed again."""
    from borso.archive import tagging
    from borso.archive.keys import COMMAND_LINE

    with opened_archive() as archive:
        undone = tagging.undo(archive, change, author=COMMAND_LINE.name)
    print(
        f"Decisions put back: {undone.changed:,}. Changed again since, and kept: {undone.kept:,}."
    )
