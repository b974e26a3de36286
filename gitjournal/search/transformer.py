"""The small sentence transformer that compares a prompt with a few candidates. Only a server loads it."""

import os
import secrets
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Tokenizer

from gitjournal.git.disk import remove_tree, replace_file
from gitjournal.search.model import Floats

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_MAX_TOKENS = 128
_MAX_CACHED = 2_000
_FATAL_ONLY = 4
_GRAPH = "graph.onnx"


class Transformer:
    """Turns a text into a vector of unit length. Thread-safe."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        # onnxruntime reports to its maker by default. The variable must be set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self._session = _open_shared(weights, weights.with_name(f"mapped-{onnxruntime.__version__}"))
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self.vector = lru_cache(_MAX_CACHED)(self._vector)

    def _vector(self, text: str) -> Floats:
        # One text at a time: the model is quantized for each batch, so a vector would depend on its neighbours.
        ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        total: Floats = self._session.run(None, inputs)[0][0].sum(axis=0)
        return total / np.linalg.norm(total)


def _open_shared(weights: Path, folder: Path) -> "InferenceSession":
    """Opens the copy in `folder`, whose weights all processes map and so share. Makes that copy if need be."""
    with suppress(Exception):  # Missing and damaged files fail in many ways.
        return _open(folder / _GRAPH)
    draft = folder.with_name(f"draft-{secrets.token_hex(4)}")
    # Another process may have made it meanwhile, or the cache may be read-only.
    with suppress(Exception):
        draft.mkdir()
        _open(weights, save_in=draft)
        remove_tree(folder, ignore_errors=True)
        replace_file(draft, folder)
    remove_tree(draft, ignore_errors=True)
    with suppress(Exception):
        return _open(folder / _GRAPH)
    return _open(weights)


def _open(file: Path, save_in: Path | None = None) -> "InferenceSession":
    from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = _FATAL_ONLY
    # The highest level would tie a saved copy to this processor.
    options.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    # Packing copies the weights into each process.
    options.add_session_config_entry("session.disable_prepacking", "1")
    if save_in:
        options.optimized_model_filepath = str(save_in / _GRAPH)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
    return InferenceSession(file, options, providers=["CPUExecutionProvider"])
