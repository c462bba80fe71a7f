"""Predictions."""

from fastapi import APIRouter

router = APIRouter(tags=["predictions"])
