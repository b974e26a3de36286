"""Downloads files from the Hugging Face hub.

Its client is imported late, since that takes longer than loading a model that is already here.
"""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

from gitjournal.errors import Misconfigured

_REFUSALS = {401, 403, 404, 410, 451}


class HubRefused(Misconfigured):
    """The hub refused the request for this model."""


def fetch_files(name: str, files: Sequence[str], revision: str | None = None) -> dict[str, Path]:
    """Downloads the model's files silently, and returns their paths in the hub client's cache."""
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="huggingface_hub")
    try:
        # One by one: a snapshot download uses a thread pool, which Python waits for at exit.
        return {file: _fetch(name, file, revision) for file in files}
    except Exception as error:  # The client lets the errors of its HTTP library through.
        status = _status_code(error)
        if status in _REFUSALS:
            raise HubRefused(
                f"There is no folder {name}, and the model hub refused that name (HTTP {status}).",
                "Set GITJOURNAL_MODEL to a model's hub name or folder, or to off. "
                "A private model needs a valid HF_TOKEN.",
            ) from error
        raise Misconfigured(
            f"The model {name} could not be downloaded ({type(error).__name__}).",
            "Check the connection to huggingface.co and *.hf.co, and any proxy variables, "
            "or set GITJOURNAL_MODEL to a model's folder or to off.",
        ) from error


def _fetch(name: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import get_token, hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # The hub refuses a stale token even for a public model.
        return Path(hf_hub_download(name, file, revision=revision, token=False))
    except Exception as error:
        # A private model, a company's mirror or a rate limit may require the token.
        if _status_code(error) in (*_REFUSALS, 429) and get_token():
            return Path(hf_hub_download(name, file, revision=revision))
        raise


def _status_code(error: BaseException | None) -> int | None:
    """The HTTP status behind an error, if any.

    The client reports a 403 as a missing local file, with the answer as its cause.
    """
    from huggingface_hub.errors import HfHubHTTPError

    while error is not None:
        if isinstance(error, HfHubHTTPError):
            return int(error.response.status_code)
        error = error.__cause__
    return None
