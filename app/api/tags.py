"""Tags."""

from fastapi import APIRouter

router = APIRouter(tags=["tags"])
