"""Which concepts a picture is likely to show."""

from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from app.api.dependencies import Id, TheArchive, Viewer
from app.api.search import Region
from borso.archive import suggestions
from borso.archive.query import parse_region
from borso.archive.suggestions import Predictions
from borso.archive.uploads import spooled

router = APIRouter(tags=["predictions"])

TrainedOn = Annotated[str | None, Query(description="Use the last model trained on it.")]


@router.post("/predict")
def predict(
    archive: TheArchive,
    _: Viewer,
    file: UploadFile,
    region: Region = None,
    descriptor: TrainedOn = None,
) -> Predictions:
    """Every trained concept, best first. The picture is not kept."""
    box = parse_region(region)
    with spooled(archive, file.file) as path:
        return suggestions.predict(archive, path, region=box, descriptor=descriptor)


@router.get("/images/{image_id}/predictions")
def get_predictions(
    archive: TheArchive, _: Viewer, image_id: Id, descriptor: TrainedOn = None
) -> Predictions:
    """Every trained concept, best first."""
    return suggestions.predict_stored(archive, image_id, descriptor)
