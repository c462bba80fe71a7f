"""Regions."""

from fastapi import APIRouter

router = APIRouter(tags=["regions"])
