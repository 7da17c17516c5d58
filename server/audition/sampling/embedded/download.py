"""Download a model's files from huggingface.co, resuming a download that broke off."""

import hashlib
import io
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from tqdm import tqdm  # type: ignore[import-untyped]

from audition.errors import Refusal
from audition.model import digest
from audition.sampling.embedded.catalogue import HubModel
from audition.sampling.embedded.messages import LoadProgress, Reporter

CONVERTED_SHARE = 0.55  # the size of a converted model, as a share of its source
_ADVICE = "Check the name and the network, or name a .gguf file with --model."


class Unavailable(Refusal):
    """The hub cannot be reached, or does not offer the model."""


def choose_file(model: HubModel) -> str:
    with _asking_about(model):
        files = [name for name in hub.list_repo_files(model.repository) if name.endswith(".gguf")]
    whole = sorted((name for name in files if not re.search(r"-of-\d{5}|mmproj", name)), key=len)
    for wanted in (model.quantization,) if model.quantization else ("q4_k_m", "q4", "q8_0", ""):
        if found := next((name for name in whole if wanted.lower() in name.lower()), None):
            return found
    raise Refusal(f"{model.name} holds no such model as a single .gguf file. Name a repository or a file that does.")


def fetch(model: HubModel, names: tuple[str, ...], staging: Path, report: Reporter) -> Path:
    """The folder that holds these files: in the hub's own cache if they are there already, else under `staging`."""
    cached = [hub.try_to_load_from_cache(model.repository, name) for name in names]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0]).removesuffix(str(Path(names[0]))))
    with _asking_about(model):
        urls = {name: hub.hf_hub_url(model.repository, name) for name in names}
        facts = {name: hub.get_hf_file_metadata(url, timeout=HF_HUB_ETAG_TIMEOUT) for name, url in urls.items()}
    folder = _folder_for(facts, staging)
    kept = {name: _bytes_kept(folder / name, fact) for name, fact in facts.items()}
    total, done = sum(fact.size or 0 for fact in facts.values()), sum(kept.values())
    require_space(staging, total * (1 + CONVERTED_SHARE if model.needs_conversion else 1) - done)
    text = f"{'Resuming the download of' if done else 'Downloading'} {model.name} ({_size(total)})"

    def show(count: int) -> None:
        report(LoadProgress(text, min(1, count / (total or 1))))

    show(done)
    for name, fact in facts.items():
        url = hub.hf_hub_url(model.repository, name, revision=fact.commit_hash)
        try:
            _append(url, folder / name, kept[name], fact.size, _progress_bar(show, done - kept[name]))
        except Exception as error:  # the hub's client lets through whatever its transports raise
            require_space(staging, 1e6)  # if a full disk was the cause, say that instead
            raise Refusal(
                f"The download of {model.name} broke off ({cause_of(error)}). Try again to resume it."
            ) from None
        if re.fullmatch(r"[0-9a-f]{64}", fact.etag or "") and file_digest(folder / name) != fact.etag:
            (folder / name).unlink()
            raise Refusal(f"The download of {model.name} arrived damaged, and was deleted. Try again.")
        done += (fact.size or 0) - kept[name]
    return folder


def _folder_for(facts: dict[str, hub.HfFileMetadata], staging: Path) -> Path:
    """Where this version of the files goes. The rest is cleared, so that two versions are never joined."""
    folder = staging / digest(repr([fact.etag or fact.commit_hash for fact in facts.values()]))[:16]
    for other in set(staging.iterdir()) - {folder}:
        if other.is_dir():
            shutil.rmtree(other)
        else:
            other.unlink()
    return folder


def _bytes_kept(file: Path, fact: hub.HfFileMetadata) -> int:
    size = file.stat().st_size if file.exists() else 0
    return size if size <= (fact.size or 0) else 0


def _append(url: str, file: Path, kept: int, size: int | None, bar: Any) -> None:
    """Not `hf_hub_download`, which starts from nothing in each process."""
    file.parent.mkdir(parents=True, exist_ok=True)
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}  # a range of compressed bytes would not continue it
    with file.open("ab" if kept else "wb") as stream:
        http_get(url, stream, resume_size=kept, headers=headers, expected_size=size, tqdm_class=bar)


def _progress_bar(show: Callable[[int], None], other_bytes: int) -> Any:
    """The hub's client tells its progress only to a class of tqdm's."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())

        def display(self, *arguments: Any, **options: Any) -> None:
            show(other_bytes + self.n)

    return Bar


@contextmanager
def _asking_about(model: HubModel) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Unavailable(f"{model.name} cannot be downloaded ({cause_of(error)}). {_ADVICE}") from None


def require_space(folder: Path, needed: float) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise Refusal(
            f"The disk is too full for the model: {folder.parent.parent} has {_size(free)} free and needs "
            f"{_size(needed)}. Free some space and try again."
        )


def cause_of(error: Exception) -> str:
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"the hub answered {status}"
    return re.sub(r"\?\S+", "", str(error).partition("\n")[0])[:200].rstrip(".") or type(error).__name__


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
