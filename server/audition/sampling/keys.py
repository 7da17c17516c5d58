"""Keep the keys that Audition reads away from the code that it tests."""

import contextlib
from collections.abc import Mapping

from audition.errors import Refusal
from audition.sampling.endpoint import SHORTEST_REAL_KEY, remote_endpoint
from audition.settings import Settings

_HUB_TOKENS = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")  # read when the embedded model's weights are downloaded


def without_model_keys(variables: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """Any other key stays: it may be the project's own, and a test that skipped for want of it would prove nothing."""
    key, is_embedded = settings.api_key, settings.provider == "embedded"
    with contextlib.suppress(Refusal):  # sampling reports a bad address, and then reads no key
        key = remote_endpoint(settings).key if settings.uses_a_server else key
    secret = key.value if key and len(key.value) >= SHORTEST_REAL_KEY else None
    return {
        name: value
        for name, value in variables.items()
        if not (is_embedded and name in _HUB_TOKENS) and not (secret and secret in value)
    }
