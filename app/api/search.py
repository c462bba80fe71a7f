"""Search by an uploaded picture, by a stored image, and by words or examples."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, UploadFile
from pydantic import Field

from app.api.dependencies import LARGEST_ID, Filtered, Id, Limit, TheArchive
from borso.archive import query
from borso.archive.query import Grouping, Match, Metric
from borso.archive.search import Results, search
from borso.archive.uploads import spooled
from borso.concepts.quality import LIKELY

router = APIRouter(tags=["search"])

ImageIds = list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] | None
DescriptorName = Annotated[str | None, Query(description="By default, the best complete one.")]
Region = Annotated[
    str | None, Query(description="`x,y,w,h`: a detail, in the upright original's pixels.")
]


async def _options(
    text: Annotated[
        str, Query(max_length=query.LONGEST_TEXT, description="Words that describe the picture.")
    ] = "",
    like: Annotated[
        ImageIds, Query(max_length=query.MOST_EXAMPLES, description="More like this image.")
    ] = None,
    unlike: Annotated[
        ImageIds, Query(max_length=query.MOST_EXAMPLES, description="Less like this image.")
    ] = None,
    limit: Limit = 20,
    offset: Annotated[int, Query(ge=0, le=query.FURTHEST_OFFSET)] = 0,
    metric: Annotated[
        Metric | None, Query(description="Rank by exactly this, not by the better default.")
    ] = None,
    descriptor: DescriptorName = None,
    shortlist: Annotated[
        int | None,
        Query(ge=1, le=query.LONGEST_SHORTLIST, description="How many images a metric scores."),
    ] = None,
    match: Annotated[Match, Query(description="`same` finds the work itself.")] = "similar",
    group: Annotated[Grouping | None, Query(description="Show each record's best view.")] = None,
    suggested: Annotated[
        str | None, Query(description="Only the images that this concept is suggested for.")
    ] = None,
    min_probability: Annotated[float, Query(ge=0, le=1, description="For `suggested`.")] = LIKELY,
) -> Callable[..., query.Query]:
    return partial(
        query.Query,
        text=text,
        like=tuple(like or ()),
        unlike=tuple(unlike or ()),
        limit=limit,
        offset=offset,
        metric=metric,
        descriptor=descriptor,
        shortlist=shortlist,
        match=match,
        group=group,
        suggested=suggested,
        min_probability=min_probability,
    )


Asking = Annotated[Callable[..., query.Query], Depends(_options)]
"""Makes the query, given its picture if it has one."""


@router.post("/search")
def search_by_picture(
    archive: TheArchive, scope: Filtered, asking: Asking, file: UploadFile, region: Region = None
) -> Results:
    """The picture is not kept."""
    box = query.parse_region(region)
    with spooled(archive, file.file) as path:
        return search(archive, scope, asking(picture=path, region=box))


@router.get("/search")
def search_by_words_or_examples(archive: TheArchive, scope: Filtered, asking: Asking) -> Results:
    """Give `text`, `like`, or both. The examples themselves are left out."""
    return search(archive, scope, asking())


@router.get("/images/{image_id}/similar")
def search_by_image(
    archive: TheArchive,
    scope: Filtered,
    asking: Asking,
    image_id: Id,
    region: Region = None,
    own_views: Annotated[bool, Query(description="Keep its record's other views.")] = False,
) -> Results:
    """The image itself is left out."""
    box = query.parse_region(region)
    return search(archive, scope, asking(picture=image_id, region=box, own_views=own_views))
