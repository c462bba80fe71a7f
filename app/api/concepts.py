"""Concepts."""

from fastapi import APIRouter

router = APIRouter(tags=["concepts"])
