"""Loads the embedding model in the background. Importing this module loads nothing heavy."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gitjournal.errors import JournalError

if TYPE_CHECKING:
    from gitjournal.search.model import Model
    from gitjournal.search.model_download import ModelCache
    from gitjournal.search.transformer import Transformer

DEFAULT_MODEL = "minishlab/potion-base-8M"
FALLBACK_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RETRY_SECONDS = 300.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelStatus:
    state: Literal["off", "idle", "loading", "ready", "failed"]
    name: str | None = None
    dimensions: int | None = None
    problem: str | None = None
    """Why loading failed, and what to do next."""


class ModelLoader:
    """One model, shared by any number of indexes and threads.

    `setting` is a hub name, a folder, "off", or None for the default. Downloads and conversions are kept in
    `cache`.
    """

    def __init__(self, setting: str | None, cache: Path) -> None:
        self._setting = (setting or "").strip() or None
        self._cache = cache
        self._changed = threading.Condition()
        self._model: Model | None = None
        self._retry_at = 0.0
        self.transformer: Transformer | None = None
        """The gate's transformer, once `load_transformer` has loaded it."""
        self._listeners: list[Callable[[], None]] = []
        is_off = self._setting and self._setting.lower() == "off"
        self._status = ModelStatus("off") if is_off else ModelStatus("idle", self._setting or DEFAULT_MODEL)

    def status(self) -> ModelStatus:
        return self._status

    def ready(self) -> "Model | None":
        """The model if it has been loaded. Neither starts nor waits."""
        return self._model

    def when_ready(self, listener: Callable[[], None]) -> None:
        """Has the loading thread call `listener`, if the model becomes ready from now on."""
        self._listeners.append(listener)

    def start(self) -> None:
        """Begins loading, unless that is under way, done, or failed a moment ago."""
        with self._changed:
            if self._status.state in ("idle", "failed") and time.monotonic() >= self._retry_at:
                self._status = ModelStatus("loading", self._status.name)
                threading.Thread(target=self._load, name="gitjournal-model", daemon=True).start()

    def wait(self, timeout: float | None = None) -> "Model | None":
        """The model, or None if it is off, has failed, or takes longer than `timeout` seconds."""
        self.start()
        with self._changed:
            self._changed.wait_for(lambda: self._status.state != "loading", timeout)
            return self._model

    def load_transformer(self) -> "Transformer | None":
        """Loads the gate's transformer on this thread, after the model. It tries again until a download succeeds."""
        if self._status.state == "off":
            return None
        with self._changed:
            self._changed.wait_for(lambda: self._model)
        # Someone who names a model's folder expects no download.
        is_folder = bool(self._setting and Path(self._setting).is_dir())
        while True:
            try:
                self.transformer = self._open_cache().load_transformer(may_download=not is_folder)
                return self.transformer
            except Exception as error:  # noqa: BLE001 - onnxruntime's errors have no common base
                _log.warning("Hooks judge prompts by their words alone. %s", error)
                time.sleep(RETRY_SECONDS)

    def load_downloaded_transformer(self) -> "Transformer | None":
        """Loads the transformer at once, or returns None if it would have to be downloaded."""
        return self._open_cache().load_transformer(may_download=False)

    def _open_cache(self) -> "ModelCache":
        from gitjournal.search.model_download import ModelCache

        return ModelCache(self._cache)

    def _load(self) -> None:
        name, model = self._status.name, None
        try:
            cache, setting = self._open_cache(), self._setting
            model = cache.load(setting) if setting else cache.load_preferred(DEFAULT_MODEL, FALLBACK_MODEL)
            status = ModelStatus("ready", model.name, model.dimensions)
        except JournalError as error:
            status = ModelStatus("failed", name, problem=str(error))
        except Exception as error:  # noqa: BLE001 - whatever ends this thread must release those who wait
            problem = (
                f"The model {name} could not be loaded: {error}. "
                f"Check that {self._cache} is writable, or set GITJOURNAL_MODEL to another model or to off."
            )
            status = ModelStatus("failed", name, problem=problem)
        with self._changed:
            self._model, self._status = model, status
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._changed.notify_all()
        if model:
            for listener in self._listeners:
                listener()
