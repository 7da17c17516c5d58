"""What a model's name means, and where its weights are kept."""

import re
from pathlib import Path

from audition.errors import Refusal
from audition.folders import cache_folder
from audition.model import Value

DEFAULT = "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF/qwen2.5-coder-1.5b-instruct-q4_k_m.gguf"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf)|:([\w.-]+))?")
_CONVERTIBLE = re.compile(r"HuggingFaceTB/SmolLM2-(135M|360M|1\.7B)-Instruct", re.I)


class HubModel(Value, frozen=True):
    name: str
    repository: str
    file: str | None
    quantization: str | None

    @property
    def needs_conversion(self) -> bool:
        return _CONVERTIBLE.fullmatch(self.name) is not None

    @property
    def folder(self) -> Path:
        return cache_folder("models") / re.sub(r"[/:]", "--", self.name)

    @property
    def weights(self) -> Path | None:
        """Named by its digest, and moved into place only when it is whole."""
        return min(self.folder.glob("*.gguf"), default=None)


def locate(name: str) -> Path | HubModel:
    is_path = name.startswith(("/", "~", ".")) or Path(name).is_absolute()
    if (is_path or name.endswith(".gguf")) and (file := Path(name).expanduser()).is_file():
        return file.resolve()
    if not is_path and (match := _HUB_NAME.fullmatch(name)):
        return HubModel(name, match[1], match[2], match[3])
    raise Refusal(
        f"The embedded model `{name}` is neither a file nor a name on huggingface.co. Give a .gguf file or "
        "owner/repository; or, for a model on a server, set `provider` too."
    )


def public_name(name: str) -> str:
    """The name without any folder of this machine, since it goes into records."""
    return Path(name).name if name.startswith("~") or Path(name).is_absolute() else name


def status(name: str | None) -> str:
    if name is None:
        if not _is_ready(DEFAULT) and _is_ready(FALLBACK):
            return f"{DEFAULT} if it can be downloaded (about 1.1 GB), else {FALLBACK}, which is ready"
        return f"{DEFAULT}, " + ("ready" if _is_ready(DEFAULT) else "to be downloaded on first use (about 1.1 GB)")
    try:
        return f"{name}, " + ("ready" if _is_ready(name) else "to be downloaded on first use")
    except Refusal:
        return f"{name}, which cannot be found"


def _is_ready(name: str) -> bool:
    model = locate(name)
    return isinstance(model, Path) or model.weights is not None
