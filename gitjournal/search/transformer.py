"""The small sentence transformer that compares a prompt with a few candidates. Only a server loads it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
from model2vec_rs import Tokenizer

from gitjournal.search.model import Floats

_MAX_TOKENS = 128
_MAX_CACHED = 2_000
# Each running thread needs about 9 MB, so there are no more than cores.
_MAX_THREADS = min(4, os.cpu_count() or 1)
_FATAL_ONLY = 4
# The ids of [CLS] and [SEP].
_START_TOKEN, _END_TOKEN = 101, 102


class Transformer:
    """Turns a text into a vector of unit length. Thread-safe."""

    def __init__(self, embed: Callable[[str], Floats]) -> None:
        self.vector = lru_cache(_MAX_CACHED)(embed)
        self._threads = ThreadPoolExecutor(_MAX_THREADS, "gitjournal-transformer")

    def cosines(self, text: str, others: Iterable[str]) -> list[float]:
        """How close each of the others is to the text. The texts are spread over the cores."""
        vector, *vectors = self._threads.map(self.vector, [text, *others])
        return [float(vector @ other) for other in vectors]


def load_transformer(weights: Path, tokenizer_file: Path) -> Transformer:
    """A transformer that runs in this process."""
    # onnxruntime reports to its maker by default. The variable must be set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession, SessionOptions, disable_telemetry_events

    disable_telemetry_events()
    options = SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = _FATAL_ONLY
    session = InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(tokenizer_file))

    def embed(text: str) -> Floats:
        tokens, _ = tokenizer.tokenize([text.encode(errors="replace").decode()], max_length=None)
        # One text at a time: the model is quantized for each batch, so a vector would depend on its neighbours.
        ids = np.array([[_START_TOKEN, *tokens[: _MAX_TOKENS - 2], _END_TOKEN]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        total: Floats = session.run(None, inputs)[0][0].sum(axis=0)
        return total / np.linalg.norm(total)

    return Transformer(embed)
