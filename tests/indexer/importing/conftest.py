import pytest

from tests.importer import Importer


@pytest.fixture
def run(archive):
    return Importer(archive)
