import pytest
from factories import cache_recordings, write_dataset


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """The labelled training recordings of a tiny dataset, in a cache."""
    folder = tmp_path_factory.mktemp("tiny")
    return [
        r for r in cache_recordings(write_dataset(folder / "raw"), folder / "cache") if r["split"] == "train"
    ]
