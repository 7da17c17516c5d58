"""Where requests go, and with which key."""

import ipaddress
import os
import re
from urllib.parse import SplitResult, urlsplit

from audition.errors import Refusal
from audition.model import Value
from audition.settings import Secret, Settings

_USUAL_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
# A provider's own variable is sent to that provider alone.
_USUAL_KEYS = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "openai.azure.com": "AZURE_OPENAI_API_KEY",
}
SHORTEST_REAL_KEY = 8  # hiding a placeholder such as "x" or "none" would garble code


class Endpoint(Value, frozen=True):
    provider: str
    base: SplitResult
    key: Secret | None = None
    is_responses: bool = False  # the user's address named the Responses API

    def __str__(self) -> str:
        """For messages, so without a password or a query."""
        if self.provider == "embedded":
            return "the embedded model"
        return f"{self.base.scheme}://{self.base.netloc.rpartition('@')[2]}{self.base.path}"

    @property
    def is_loopback(self) -> bool:
        host = self.base.hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return address.is_loopback or address.is_unspecified

    @property
    def is_self_hosted(self) -> bool:
        return self.is_loopback or self.base.scheme == "http"

    @property
    def is_azure(self) -> bool:
        return (self.base.hostname or "").endswith(".azure.com") or "api-version=" in self.base.query

    @property
    def deployment(self) -> str | None:
        """Azure's name for a model, where the address holds one."""
        found = re.search(r"/openai/deployments/([^/]+)$", self.base.path)
        return found[1] if found else None

    @property
    def charges_for_the_limit(self) -> bool:
        """Whether all that a reply may take counts against the rate limit, however short the reply is."""
        return self.is_azure or self.base.hostname == "api.openai.com"

    @property
    def headers(self) -> dict[str, str]:
        key = self.key.value if self.key else ""
        if self.provider == "anthropic":
            return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
        if self.is_azure:
            return {"api-key": key} if key else {}
        return {"authorization": f"Bearer {key}"} if key else {}

    def url(self, route: str) -> str:
        if route == "responses" and self.deployment:  # Azure has no such route under a deployment
            path = self.base.path.removesuffix(f"/deployments/{self.deployment}")
            return self.base._replace(path=f"{path}/v1/responses", query="").geturl()
        prefix = self.base.path + ("/v1" if self.provider == "anthropic" else "")
        return self.base._replace(path=f"{prefix}/{route}").geturl()

    def without_key(self, text: str) -> str:
        for secret in (self.key.value if self.key else "", self.base.password or ""):
            if len(secret) >= SHORTEST_REAL_KEY:
                text = text.replace(secret, "[key]")
        return text


def remote_endpoint(settings: Settings) -> Endpoint:
    try:
        base = urlsplit(address_of(settings))
        if base.scheme not in ("http", "https") or not base.hostname or base.port == 0:
            raise ValueError
    except ValueError:
        raise Refusal("The setting `base_url` is not a web address. Give one like http://localhost:11434/v1.") from None
    path = base.path.rstrip("/").removesuffix("/chat/completions")
    is_responses, path = path.endswith("/responses"), path.removesuffix("/responses")
    if settings.provider == "anthropic":
        path = path.removesuffix("/messages").removesuffix("/v1")
    key = settings.api_key or _usual_key(base)
    if key and not (key.value.isascii() and key.value.isprintable()):
        raise Refusal("The API key holds a line break or a character that no key has. Copy it again.")
    key = key if key and key.value else None
    return Endpoint(settings.provider, base._replace(path=path, fragment=""), key, is_responses)


def address_of(settings: Settings) -> str:
    return (settings.base_url or _USUAL_URLS[settings.provider]).strip()


def model_names(settings: Settings) -> tuple[str, ...]:
    """A command chooses its own model."""
    names = "" if settings.provider == "command" else settings.model or ""
    return tuple(filter(None, map(str.strip, names.split(","))))


def program_name(settings: Settings) -> str:
    """A command's, without its folder or arguments: they may hold a key or a private path, and this is recorded."""
    return os.path.basename(settings.command[0]) if settings.command else ""


def _usual_key(base: SplitResult) -> Secret | None:
    for host, variable in _USUAL_KEYS.items():
        if base.scheme == "https" and f".{base.hostname}".endswith(f".{host}") and variable in os.environ:
            return Secret(os.environ[variable])
    return None
