import pytest

from engine.library import Library
from tests.postgres import database_url, postgres

__all__ = ["database_url", "postgres"]


@pytest.fixture(params=["sqlite", "postgres"])
def library(request, tmp_path):
    """Every test of the library runs on both, but for those that are marked `only_sqlite`."""
    shared = request.param == "postgres"
    with Library(
        request.getfixturevalue("database_url") if shared else tmp_path / "shelf" / "library.sqlite"
    ) as opened:
        yield opened
