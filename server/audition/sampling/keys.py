"""Keep the keys that Audition reads away from the code that it tests, and out of prompts and records."""

import contextlib
from collections.abc import Mapping

from audition.errors import Refusal
from audition.guest.audition_guest.secret_values import Secrets
from audition.sampling.endpoint import SHORTEST_REAL_KEY, remote_endpoint
from audition.settings import Settings

_HUB_TOKENS = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")  # read when the embedded model's weights are downloaded


def without_model_keys(variables: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """Any other key stays: it may be the project's own, and a test that skipped for want of it would prove nothing."""
    secret, is_embedded = _model_key(settings), settings.provider == "embedded"
    return {
        name: value
        for name, value in variables.items()
        if not (is_embedded and name in _HUB_TOKENS) and not (secret and secret in value)
    }


def hide_model_key(text: str, settings: Settings) -> str:
    """`redact` goes by how a key looks, and some providers' keys have no telling shape."""
    return Secrets({"api_key": _model_key(settings) or ""}).hide(text)


def _model_key(settings: Settings) -> str | None:
    """From the settings, or from the provider's own variable. None if it is so short as to be a placeholder."""
    key = settings.api_key
    with contextlib.suppress(Refusal):  # sampling reports a bad address, and then reads no key
        key = remote_endpoint(settings).key if settings.uses_a_server else key
    return key.value if key and len(key.value) >= SHORTEST_REAL_KEY else None
