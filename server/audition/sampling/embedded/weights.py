"""Get a model's weights onto this machine, once."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from audition.errors import Refusal
from audition.model import Value
from audition.sampling.embedded import catalogue
from audition.sampling.embedded.catalogue import HubModel
from audition.sampling.embedded.download import (
    CONVERTED_SHARE,
    Unavailable,
    cause_of,
    choose_file,
    fetch,
    file_digest,
    require_space,
)
from audition.sampling.embedded.messages import LoadProgress, Notice, Reporter

_SAFETENSORS_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


class Weights(Value, frozen=True):
    name: str
    file: Path
    digest: str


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
        return Weights(model.name, model, file_digest(model))
    file = model.weights or _install(model, report)
    return Weights(name, file, file.stem)


def _install(model: HubModel, report: Reporter) -> Path:
    with _locked(model, report):
        if model.weights:  # another process downloaded them while this one waited
            return model.weights
        staging = model.folder / "partial"  # kept until the weights are whole, so that a download can be resumed
        staging.mkdir(exist_ok=True)
        if model.needs_conversion:
            file = _converted(model, fetch(model, _SAFETENSORS_FILES, staging, report), staging, report)
        else:
            name = model.file or choose_file(model)
            file = fetch(model, (name,), staging, report) / name
            if not file.is_relative_to(staging):  # a file in the hub's own cache must stay there
                file = Path(shutil.copyfile(file, staging / "model.gguf"))
        weights = file.replace(model.folder / f"{file_digest(file)}.gguf")
        shutil.rmtree(staging)
        return weights


@contextmanager
def _locked(model: HubModel, report: Reporter) -> Iterator[None]:
    model.folder.mkdir(exist_ok=True)
    lock = filelock.FileLock(model.folder / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        report(LoadProgress(f"Waiting for another process to download {model.name}"))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _converted(model: HubModel, source: Path, staging: Path, report: Reporter) -> Path:
    from audition.sampling.embedded.convert import convert

    target = staging / "model.gguf"
    target.unlink(missing_ok=True)  # what a cancelled conversion left
    require_space(staging, (source / "model.safetensors").stat().st_size * CONVERTED_SHARE)
    try:
        convert(source, target, lambda fraction: report(LoadProgress(f"Converting {model.name}", fraction)))
    except (ValueError, KeyError) as error:
        shutil.rmtree(staging)
        advice = "Try again" if source.parent == staging else f"Delete {source.parent.parent} and try again"
        raise Refusal(f"The download of {model.name} is damaged ({cause_of(error)}). {advice}.") from None
    return target
