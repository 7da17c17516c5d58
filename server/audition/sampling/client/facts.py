"""What a server tells of itself and its models."""

from contextlib import suppress

from audition.sampling.client.connection import Connection
from audition.sampling.client.errors import error_in, fault_from
from audition.sampling.faults import Fault

# Most servers lack these pages, or have others at their addresses. That is no error: it only means "not known".
_NOT_KNOWN = (Fault, TypeError, KeyError, ValueError)
_LOCAL_SECONDS = 2


async def model_list(connection: Connection) -> list[str]:
    """The names that the server lists; none if it has no such list."""
    status, body = await connection.get(connection.endpoint.url("models"))
    if status == 401:
        raise fault_from(connection.endpoint, "", status, {}, error_in(body) or body)
    with suppress(TypeError, KeyError):
        return [str(entry["id"]) for entry in body["data"]]
    return []


async def slots(connection: Connection) -> int:
    """How many replies one request may ask for. Only llama-server is known to read their prompt just once."""
    if url := _own_page(connection, "props"):
        with suppress(*_NOT_KNOWN):
            return max(1, int((await connection.get(url, _LOCAL_SECONDS))[1]["total_slots"]))
    return 1


async def ollama_context(connection: Connection, model: str) -> int | None:
    """How many tokens Ollama holds for a model that it has loaded."""
    if url := _own_page(connection, "api/ps"):
        with suppress(*_NOT_KNOWN):
            for loaded in (await connection.get(url, _LOCAL_SECONDS))[1]["models"]:
                if loaded["name"] in (model, f"{model}:latest"):
                    return int(loaded["context_length"])
    return None


async def ignored_fields(connection: Connection, model: str) -> set[str]:
    """OpenRouter drops in silence what a model does not take, but its list of models says what that is."""
    if connection.endpoint.base.hostname == "openrouter.ai":
        with suppress(*_NOT_KNOWN):
            listed = {
                entry["id"]: entry for entry in (await connection.get(connection.endpoint.url("models")))[1]["data"]
            }
            taken = (listed.get(model) or listed[model.partition(":")[0]])["supported_parameters"]
            needs = {"temperature": "temperature", "reasoning_effort": "reasoning"}
            return {field for field, parameter in needs.items() if parameter not in taken}
    return set()


def _own_page(connection: Connection, route: str) -> str | None:
    """The address of a page that a self-hosted server may have beside OpenAI's routes."""
    endpoint = connection.endpoint
    is_possible = endpoint.provider == "openai" and endpoint.is_self_hosted
    return endpoint.url(route).replace(f"/v1/{route}", f"/{route}") if is_possible else None
