"""Get a model's weights onto this machine, once."""

import hashlib
import io
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import huggingface_hub as hub
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from tqdm import tqdm  # type: ignore[import-untyped]

from audition.errors import Refusal
from audition.sampling.embedded import catalogue
from audition.sampling.embedded.catalogue import HubModel
from audition.sampling.embedded.messages import LoadProgress, Notice, Report

_SAFETENSORS_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_ADVICE = "Check the name and the network, or name a .gguf file with --model."
Reporter = Callable[[Report], None]


@dataclass(frozen=True)
class Weights:
    name: str
    file: Path
    digest: str


class Unavailable(Refusal):
    """The hub cannot be reached, or does not offer the model."""


def obtain(name: str | None, report: Reporter) -> Weights:
    if name is None:
        try:
            return obtain(catalogue.DEFAULT, report)
        except Unavailable:
            weights = obtain(catalogue.FALLBACK, report)
            default = catalogue.DEFAULT.rpartition("/")[0]
            report(Notice(f"{default} cannot be downloaded, so the weaker {catalogue.FALLBACK} is used instead."))
            return weights
    model = catalogue.locate(name)
    if isinstance(model, Path):
        report(LoadProgress(f"Reading {model.name}"))
        return Weights(model.name, model, _digest(model))
    file = model.weights or _install(model, report)
    return Weights(name, file, file.stem)


def _install(model: HubModel, report: Reporter) -> Path:
    with _staging(model, report) as staging:
        if model.weights:  # another process downloaded them while this one waited
            return model.weights
        if model.needs_conversion:
            file = _converted(model, _fetch(model, _SAFETENSORS_FILES, staging, report), staging, report)
        else:
            name = model.file or _choose_file(model)
            file = _fetch(model, (name,), staging, report) / name
            if not file.is_relative_to(staging):  # a file in the hub's own cache must stay there
                file = Path(shutil.copyfile(file, staging / "model.gguf"))
        return file.replace(model.folder / f"{_digest(file)}.gguf")


@contextmanager
def _staging(model: HubModel, report: Reporter) -> Iterator[Path]:
    """An empty folder that only this process writes in. What a killed process left there is cleared."""
    model.folder.mkdir(exist_ok=True)
    lock, staging = filelock.FileLock(model.folder / "lock"), model.folder / "partial"
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        report(LoadProgress(f"Waiting for another process to download {model.name}"))
        lock.acquire()
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        lock.release()


def _choose_file(model: HubModel) -> str:
    with _asking_about(model):
        files = [name for name in hub.list_repo_files(model.repository) if name.endswith(".gguf")]
    whole = sorted((name for name in files if not re.search(r"-of-\d{5}|mmproj", name)), key=len)
    for wanted in (model.quantization,) if model.quantization else ("q4_k_m", "q4", "q8_0", ""):
        if found := next((name for name in whole if wanted.lower() in name.lower()), None):
            return found
    raise Refusal(f"{model.name} holds no such model as a single .gguf file. Name a repository or a file that does.")


def _fetch(model: HubModel, names: tuple[str, ...], staging: Path, report: Reporter) -> Path:
    """The folder that holds these files: in the hub's own cache if they are there already, else in `staging`."""
    cached = [hub.try_to_load_from_cache(model.repository, name) for name in names]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0]).removesuffix(str(Path(names[0]))))
    with _asking_about(model):
        urls = {name: hub.hf_hub_url(model.repository, name) for name in names}
        facts = {name: hub.get_hf_file_metadata(url, timeout=HF_HUB_ETAG_TIMEOUT) for name, url in urls.items()}
    total = sum(fact.size or 0 for fact in facts.values())
    _require_space(staging, total * (1.55 if model.needs_conversion else 1))
    text, done, furthest = f"Downloading {model.name} ({_size(total)})", 0, 0
    report(LoadProgress(text, 0))

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())

        def display(self, *arguments: Any, **options: Any) -> None:
            nonlocal furthest  # one file may have two bars: for bytes received, and bytes written
            furthest = max(furthest, done + self.n)
            report(LoadProgress(text, min(1, furthest / (total or 1))))

    for name, fact in facts.items():
        try:
            file = hub.hf_hub_download(
                model.repository, name, revision=fact.commit_hash, local_dir=staging, tqdm_class=Bar
            )
        except Exception as error:  # the hub's client lets through whatever its transports raise
            _require_space(staging, 1e6)
            raise Refusal(f"The download of {model.name} broke off ({_cause(error)}). Try again.") from None
        if re.fullmatch(r"[0-9a-f]{64}", fact.etag or "") and _digest(Path(file)) != fact.etag:
            raise Refusal(f"The download of {model.name} arrived damaged, and was deleted. Try again.")
        done += fact.size or 0
    return staging


def _converted(model: HubModel, source: Path, staging: Path, report: Reporter) -> Path:
    from audition.sampling.embedded.convert import convert

    _require_space(staging, (source / "model.safetensors").stat().st_size * 0.55)
    target = staging / "model.gguf"
    try:
        convert(source, target, lambda fraction: report(LoadProgress(f"Converting {model.name}", fraction)))
    except (ValueError, KeyError) as error:
        advice = "Try again" if source == staging else f"Delete {source.parent.parent} and try again"
        raise Refusal(f"The download of {model.name} is damaged ({_cause(error)}). {advice}.") from None
    return target


@contextmanager
def _asking_about(model: HubModel) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Unavailable(f"{model.name} cannot be downloaded ({_cause(error)}). {_ADVICE}") from None


def _require_space(folder: Path, needed: float) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise Refusal(
            f"The disk is too full for the model: {folder.parent.parent} has {_size(free)} free and needs "
            f"{_size(needed)}. Free some space and try again."
        )


def _cause(error: Exception) -> str:
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"the hub answered {status}"
    return re.sub(r"\?\S+", "", str(error).partition("\n")[0])[:200].rstrip(".") or type(error).__name__


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
