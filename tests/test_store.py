import os

import diskcache
import pytest

from audition.storage.store import Store


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "audition/store-1"


def test_a_pickled_row_is_never_loaded(folder):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(folder / "sprung"),)

    store = Store(folder)
    store.remember("key", 1)
    with diskcache.Cache(str(folder)) as cache:
        cache[next(iter(cache))] = Trap()
    assert store.recall("key", int) is None
    assert not (folder / "sprung").exists()
    assert folder.stat().st_mode & 0o077 == 0


def test_a_damaged_cache_is_a_miss_and_mends_itself(folder):
    folder.mkdir(parents=True)
    (folder / "cache.db").write_bytes(b"not a database" * 100)
    store = Store(folder)
    assert store.recall("key", int) is None
    store.remember("key", 1)
    assert (store.recall("key", int), store.recall("key", str)) == (1, None)
