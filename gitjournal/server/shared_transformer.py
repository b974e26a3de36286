"""One of a user's servers loads the gate's transformer, and the others ask it for vectors over the channel.

When that server ends, the first one that needs a vector loads the transformer in its place.
"""

import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gitjournal import channel
from gitjournal.errors import Misconfigured
from gitjournal.git.locks import Busy, exclusively
from gitjournal.search.model_loader import ModelLoader
from gitjournal.server.listener import SendAnswer

if TYPE_CHECKING:
    from gitjournal.search.model import Floats
    from gitjournal.search.transformer import Transformer

TEXT = "text_to_embed"
"""The key that marks a request for a vector."""
_ANSWER_SECONDS = 2.0
_TURN_SECONDS = 60.0
_loaded: "Transformer | None" = None


def set_up(model: ModelLoader, home: Path) -> bool:
    """Gives `model` a transformer, and says whether it has one. It waits for any download."""
    global _loaded
    from gitjournal.search.transformer import Transformer

    if model.status().state == "off":
        return False
    model.wait()
    borrower = _Borrower(model, home)
    with ExitStack() as stack:
        # Servers that start together take turns, so that only the first loads it.
        with suppress(Busy):
            stack.enter_context(
                exclusively(
                    home / channel.SERVERS_FOLDER / "transformer.lock", _TURN_SECONDS, "loading a model"
                )
            )
        if borrower.borrow("transformer") is not None:
            model.transformer = Transformer(borrower.vector)
        else:
            _loaded = model.load_transformer() or _loaded
    return model.transformer is not None


def lend(request: dict[str, Any], send: SendAnswer) -> None:
    """Answers a request for a vector, if this process has loaded the transformer."""
    if _loaded:
        send({"vector": _loaded.vector(request[TEXT]).tobytes().hex()})


class _Borrower:
    def __init__(self, model: ModelLoader, home: Path) -> None:
        self._model = model
        self._home = home
        self._loading = threading.Lock()
        self._lender: channel.Card | None = None

    def vector(self, text: str) -> "Floats":
        global _loaded
        if _loaded is None and (vector := self.borrow(text)) is not None:
            return vector
        with self._loading:
            _loaded = _loaded or self._model.load_downloaded_transformer()
        if _loaded is None:
            self._model.transformer = None
            raise Misconfigured("The transformer is missing or damaged.", "Run `gitjournal doctor`.")
        return _loaded.vector(text)

    def borrow(self, text: str) -> "Floats | None":
        """The vector from the server that gave the last one, or else from any other."""
        if self._lender and (vector := _ask(self._lender, text)) is not None:
            return vector
        for card in channel.all_cards(str(self._home)):
            if card.program == channel.PROGRAM and (vector := _ask(card, text)) is not None:
                self._lender = card
                return vector
        return None


def _ask(card: channel.Card, text: str) -> "Floats | None":
    import numpy as np

    answers: list[dict[str, Any]] = []
    with suppress(channel.NoAnswer):
        channel.ask_among([card], {TEXT: text}, time.monotonic() + _ANSWER_SECONDS, answers.append)
    return np.frombuffer(bytes.fromhex(answers[0]["vector"]), np.float32) if answers else None
