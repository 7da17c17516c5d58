"""Where Audition keeps things for the current user."""

from pathlib import Path

import platformdirs


def config_file() -> Path:
    return platformdirs.user_config_path("audition") / "config.toml"


def cache_folder(name: str) -> Path:
    """A folder whose contents can be deleted at any time."""
    return _private(platformdirs.user_cache_path("audition"), name)


def data_folder(name: str) -> Path:
    """A folder whose contents are never evicted."""
    return _private(platformdirs.user_data_path("audition"), name)


def _private(base: Path, name: str) -> Path:
    base.mkdir(mode=0o700, parents=True, exist_ok=True)
    (base / name).mkdir(mode=0o700, exist_ok=True)
    return base / name
