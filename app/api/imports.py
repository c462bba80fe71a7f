"""Imports."""

from fastapi import APIRouter

router = APIRouter(tags=["imports"])
