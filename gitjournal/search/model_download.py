"""Turns a model setting into a loaded model, downloading and converting it at most once.

A BERT-style sentence transformer is converted to model2vec without torch.
"""

import hashlib
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock
from safetensors import safe_open

from gitjournal.errors import Misconfigured
from gitjournal.git.disk import remove_tree, replace_file
from gitjournal.search.model import Floats, Model
from gitjournal.search.model_hub import HubRefused, fetch_files

if TYPE_CHECKING:
    from gitjournal.search.transformer import Transformer

_DIMENSIONS = 256
_BLOCK_SIZE = 512
_RARITY_SMOOTHING = 1e-4

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_PREPARED = "prepared"
_SETTING_ADVICE = (
    "Set GITJOURNAL_MODEL to a hub name (owner/model), to the folder of a model2vec model or a BERT-style "
    "sentence transformer, or to off."
)

_MODEL_FILES = ("config.json", "tokenizer.json", "model.safetensors")
# The gate's weights were fitted to this revision.
_TRANSFORMER = "Xenova/all-MiniLM-L6-v2"
_TRANSFORMER_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_TRANSFORMER_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")


class ModelCache:
    """A folder of model2vec models that several processes share."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def load(self, setting: str) -> Model:
        """Loads the model that a folder or a hub name stands for."""
        if Path(setting).is_dir():
            return self._load_folder(setting)
        if not _HUB_NAME.fullmatch(setting):
            raise Misconfigured(f"The model folder {setting} does not exist.", _SETTING_ADVICE)
        return self._load_or_make(setting, self.folder_of(setting), lambda target: _download(setting, target))

    def load_preferred(self, preferred: str, fallback: str) -> Model:
        """Loads `preferred`, or `fallback` if the hub refuses it now or did so before."""
        refusal = self._root / f"{self.folder_of(preferred).name}.refused"
        if self.folder_of(preferred).is_dir():
            return self.load(preferred)
        if refusal.exists():
            return self.load(fallback)

        try:
            return self.load(preferred)
        except HubRefused:
            model = self.load(fallback)
        # Recorded only after the fallback has loaded, since a proxy may refuse every model.
        refusal.write_text(f"The hub refused {preferred}. Delete this file to ask again.\n", encoding="utf-8")
        return model

    @property
    def transformer_folder(self) -> Path:
        return self._root / f"transformer-{_TRANSFORMER_REVISION[:12]}"

    def load_transformer(self, *, may_download: bool) -> "Transformer | None":
        """The gate's transformer. None where onnxruntime is not installed, or if it would have to be downloaded."""
        folder = self.transformer_folder
        if not find_spec("onnxruntime") or not (may_download or folder.is_dir()):
            return None
        # Imported late, since only a server needs it.
        from gitjournal.search.transformer import LoadedTransformer

        paths = [folder / file for file in _TRANSFORMER_FILES]
        with suppress(Exception):  # Missing and damaged files fail in many ways.
            return LoadedTransformer(*paths)
        if not may_download:
            return None
        self._root.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            with suppress(Exception):  # Another process may have downloaded it meanwhile.
                return LoadedTransformer(*paths)
            for file, source in fetch_files(_TRANSFORMER, _TRANSFORMER_FILES, _TRANSFORMER_REVISION).items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, folder / file)
            return LoadedTransformer(*paths)

    def folder_of(self, hub_name: str) -> Path:
        return self._root / hub_name.replace("/", "--")

    def _load_folder(self, name: str) -> Model:
        folder = Path(name).resolve()
        try:
            table_name = _word_table_name(folder)
            if table_name is None:
                # The user's folder is only read. It has a prepared form if it is in another home's cache.
                place = f"{_PREPARED}-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
                return Model(name, folder, folder / _PREPARED, self._root / place)
        except Exception as error:  # tokenizers and safetensors raise a bare Exception for a bad file.
            raise Misconfigured(
                f"The folder {name} holds no usable model ({error}).", _SETTING_ADVICE
            ) from error
        weights = (folder / "model.safetensors").stat()
        identity = hashlib.sha256(repr((str(folder), weights.st_size, weights.st_mtime_ns)).encode())
        converted = self._root / f"converted-{identity.hexdigest()[:16]}"
        return self._load_or_make(name, converted, lambda target: _convert(folder, table_name, target))

    def _load_or_make(self, name: str, folder: Path, make: Callable[[Path], None]) -> Model:
        if model := _load_if_intact(name, folder):
            return model
        self._root.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if model := _load_if_intact(name, folder):
                return model
            draft = Path(f"{folder}.draft")
            for leftover in (draft, folder):
                remove_tree(leftover)
            make(draft)
            replace_file(draft, folder)
            return Model(name, folder, folder / _PREPARED)


def _load_if_intact(name: str, folder: Path) -> Model | None:
    # model2vec would take a missing folder for a hub name.
    if folder.is_dir():
        with suppress(Exception):  # Damaged files fail in many ways, and are all rebuilt.
            return Model(name, folder, folder / _PREPARED)
    return None


def _download(name: str, target: Path) -> None:
    files = fetch_files(name, _MODEL_FILES)
    snapshot = files["model.safetensors"].parent
    if table_name := _word_table_name(snapshot):
        _convert(snapshot, table_name, target)
    else:
        target.mkdir()
        for file, path in files.items():
            shutil.copyfile(path, target / file)


def _word_table_name(folder: Path) -> str | None:
    """The name of the word-embedding tensor, if the folder holds a transformer."""
    weights = folder / "model.safetensors"
    if not weights.is_file():
        return None
    with safe_open(weights, framework="numpy") as tensors:
        names: list[str] = tensors.keys()
    return next((name for name in names if name.endswith("word_embeddings.weight")), None)


def _convert(transformer: Path, table_name: str, target: Path) -> None:
    """Writes to `target` a model made from the transformer's word embeddings, reduced and weighted by rarity."""
    # Imported late, since every load calls `_word_table_name`.
    from model2vec.persistence import save_pretrained
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(transformer / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    with safe_open(transformer / "model.safetensors", framework="numpy") as tensors:
        # Some models pad their table beyond the vocabulary.
        table = tensors.get_tensor(table_name)[: tokenizer.get_vocab_size()].astype(np.float32, copy=False)
    table -= table.mean(axis=0)
    axes, weights = _principal_axes(table), _rarity_weights(len(table))[:, None]
    # In blocks and at half precision, as the process keeps much of the memory that this ever used.
    vectors = np.empty((len(table), axes.shape[1]), np.float16)
    for first in range(0, len(table), _BLOCK_SIZE):
        block = slice(first, first + _BLOCK_SIZE)
        vectors[block] = table[block] @ axes * weights[block]
    vectors[[number for number, token in tokenizer.get_added_tokens_decoder().items() if token.special]] = 0
    save_pretrained(
        target, vectors, tokenizer, {"normalize": True, "max_length": None}, create_model_card=False
    )


def _principal_axes(centred: Floats) -> Floats:
    _, axes_by_rising_variance = np.linalg.eigh(centred.T @ centred)
    return np.ascontiguousarray(axes_by_rising_variance[:, ::-1][:, :_DIMENSIONS])


def _rarity_weights(count: int) -> Floats:
    """A weight for each token, lower for common ones.

    Vocabularies are roughly sorted by frequency, so Zipf's law estimates a token's share from its rank.
    """
    shares = 1 / np.arange(2, count + 2)
    shares /= shares.sum()
    return _RARITY_SMOOTHING / (_RARITY_SMOOTHING + shares)
