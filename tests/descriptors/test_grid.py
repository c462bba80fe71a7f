import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.descriptors.grid import CELLS, Grid, regions

SIDES = st.one_of(st.integers(1, 8), st.integers(1, 1024))


@pytest.mark.parametrize(
    ("grid", "given_shape", "shape"),
    [
        (Grid(), (427, 640), (427, 640)),
        (Grid(), (1024, 768), (853, 640)),
        (Grid(), (48, 64), (480, 640)),
        (Grid(area=30_000), (768, 1024), (150, 200)),
    ],
)
def test_pictures_take_the_papers_width_or_a_given_area(grid, given_shape, shape):
    assert grid.resize(np.zeros((*given_shape, 3), np.uint8)).shape[:2] == shape


@settings(derandomize=True, deadline=None, max_examples=60)
@given(height=SIDES, width=SIDES, area=st.sampled_from([None, 49_000]))
def test_any_shape_has_bounded_work_and_patches_in_every_region(height, width, area):
    grid = Grid(area, pyramid=True)
    height, width, _ = grid.resize(np.zeros((height, width, 3), np.uint8)).shape

    counts = np.zeros(CELLS)
    for tile in grid.tiles(height, width, 10):
        counts[tile.cell] += len(tile.rows) * len(tile.columns)

    assert height * width < 1.02 * (area or 640 * 1920)
    assert regions(counts).min() > 0


def test_regions_are_the_whole_the_quarters_and_the_thirds():
    grid, counts = Grid(pyramid=True), np.zeros(CELLS)
    for tile in grid.tiles(100, 130, 4):
        counts[tile.cell] += len(tile.rows) * len(tile.columns)

    y, x = np.meshgrid(np.arange(15, 94, 3) / 100, np.arange(15, 124, 3) / 130)
    quarters = np.bincount((2 * (y >= 0.5) + (x >= 0.5)).ravel())
    thirds = np.bincount((3 * y).astype(int).ravel())
    assert regions(counts).tolist() == [x.size, *quarters, *thirds]
