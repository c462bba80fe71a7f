"""Duplicates and the map."""

from fastapi import APIRouter

router = APIRouter(tags=["explore"])
