"""`borso search` and `borso duplicates`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.terminal import AsJson, opened_archive, print_json, print_table

if TYPE_CHECKING:
    from borso.archive.scope import Scope

commands = typer.Typer()

_ID: dict[str, Any] = {"min": 0, "max": 2**53, "metavar": "ID"}


Collection = Annotated[str | None, typer.Option(help="Only this collection.")]


@commands.command()
def search(
    image: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="A picture to search by.")
    ] = None,
    text: Annotated[str, typer.Option(help="Words that describe the picture.")] = "",
    similar: Annotated[
        int | None, typer.Option(**_ID, help="The id of an image to search by.")
    ] = None,
    like: Annotated[
        list[int] | None, typer.Option(**_ID, help="More like this image's id.")
    ] = None,
    unlike: Annotated[
        list[int] | None, typer.Option(**_ID, help="Less like this image's id.")
    ] = None,
    region: Annotated[str | None, typer.Option(help="A detail: x,y,w,h in pixels.")] = None,
    match: Annotated[
        Literal["similar", "same"], typer.Option(help="same finds the work itself.")
    ] = "similar",
    metric: Annotated[
        Literal["cosine", "l2", "skl"] | None,
        typer.Option(help="Rank by exactly this, not by the better default."),
    ] = None,
    descriptor: Annotated[str | None, typer.Option(help="By default, the best one.")] = None,
    shortlist: Annotated[
        int | None, typer.Option(min=1, help="How many images a metric scores.")
    ] = None,
    group: Annotated[
        Literal["record"] | None, typer.Option(help="Show each record's best view.")
    ] = None,
    keywords: Annotated[str, typer.Option("--keywords", "-q", help="Words in the metadata.")] = "",
    collection: Collection = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only images with this tag.")] = None,
    filters: Annotated[list[str] | None, typer.Option("--filter", help="FIELD=VALUE.")] = None,
    suggested: Annotated[
        str | None, typer.Option(help="Only images that this concept is suggested for.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=2**31, help="How many results to show.")] = 20,
    offset: Annotated[int, typer.Option(min=0, max=2**31, help="How many to pass over first.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Find the images most like a picture, some words, or images in the archive.

    With only keywords or filters, list the images that they leave.
    """
    from borso.archive.indexes import wait_for_rebuilds
    from borso.archive.query import Query, parse_region
    from borso.archive.scope import Scope, field_and_value
    from borso.archive.search import search as run_search

    if image and similar is not None:
        raise typer.BadParameter("Give a picture or --similar, not both; --like adds an example.")
    fields = tuple(map(field_and_value, filters or ()))
    scope = Scope(keywords=keywords, collection=collection, tags=tuple(tag or ()), fields=fields)
    ranking = (image, text, like, unlike, region, metric, descriptor, shortlist, group, suggested)
    if not (any(ranking) or similar is not None or match == "same" or scope.is_everything):
        _print_listing(scope, limit, offset, as_json)
        return
    query = Query(
        picture=image.resolve() if image else similar,
        region=parse_region(region),
        text=text,
        like=tuple(like or ()),
        unlike=tuple(unlike or ()),
        metric=metric,
        descriptor=descriptor,
        shortlist=shortlist,
        match=match,
        group=group,
        suggested=suggested,
        limit=limit,
        offset=offset,
    )
    with opened_archive() as archive:
        wait_for_rebuilds(archive)
        found = run_search(archive, scope, query)
    if as_json:
        print_json(found)
    elif not found.results:
        print("Nothing was found.")
    else:
        rows = ((f"{r.score:.4g}", r.id, r.collection, r.name) for r in found.results)
        print_table((f"Score ({found.descriptor})", "Id", "Collection", "Name"), rows)


def _print_listing(scope: "Scope", limit: int, offset: int, as_json: bool) -> None:
    from borso.archive.images import list_images

    with opened_archive() as archive:
        page = list_images(archive, scope, limit=offset + limit)
    shown = page.items[offset:]
    if as_json:
        print_json(replace(page, items=shown))
    elif not shown:
        print("Nothing was found.")
    else:
        print_table(("Id", "Collection", "Name"), ((i.id, i.collection, i.name) for i in shown))
        if page.next:
            print(f"There are more. Add --offset {offset + limit}.", file=sys.stderr)


@commands.command()
def duplicates(collection: Collection = None, as_json: AsJson = False) -> None:
    """List groups of images that are one picture. Nothing is deleted."""
    from app.cli.bars import progress_bars
    from borso.archive.duplicates import find_duplicates
    from borso.archive.indexes import wait_for_rebuilds
    from borso.archive.scope import Scope

    scope = Scope(collection=collection)
    with opened_archive() as archive, progress_bars() as bars:
        wait_for_rebuilds(archive)
        total = left = find_duplicates(archive, scope, limit=0, seconds=0).unexamined
        bar = bars.add_task("Comparing", total=total)
        while left:
            left = find_duplicates(archive, scope, limit=0, seconds=2).unexamined
            bars.update(bar, completed=total - left)
        found = find_duplicates(archive, scope, limit=sys.maxsize)
    if as_json:
        print_json(found)
    elif not found.groups:
        print("There are no duplicates.")
    else:
        rows = (
            (number, each.id, f"{each.width}x{each.height}", each.collection, each.name)
            for number, group in enumerate(found.groups, 1)
            for each in group.images
        )
        print_table(("Group", "Id", "Size", "Collection", "Name"), rows)
