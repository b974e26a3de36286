"""Turns a model setting into a loaded model, downloading and converting it at most once.

A BERT-style sentence transformer is converted to model2vec without torch.
"""

import hashlib
import logging
import re
import shutil
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from filelock import FileLock
from safetensors import safe_open

from gitjournal.errors import Misconfigured
from gitjournal.git.disk import remove_tree, replace_file
from gitjournal.search.model import Model

if TYPE_CHECKING:
    from gitjournal.search.transformer import Transformer

T = TypeVar("T")

_DIMENSIONS = 256
_BLOCK_SIZE = 512
_RARITY_SMOOTHING = 1e-4

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_REFUSALS = {401, 403, 404, 410, 451}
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


class _HubRefused(Misconfigured):
    """The hub refused the request for this model."""


class ModelCache:
    """A folder of models that several processes share."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.transformer_folder = root / f"transformer-{_TRANSFORMER_REVISION[:12]}"

    def folder_of(self, hub_name: str) -> Path:
        return self._root / hub_name.replace("/", "--")

    def load(self, setting: str) -> Model:
        """Loads the model that a folder or a hub name stands for."""
        if Path(setting).is_dir():
            return self._load_folder(setting)
        if not _HUB_NAME.fullmatch(setting):
            raise Misconfigured(f"The model folder {setting} does not exist.", _SETTING_ADVICE)
        return _load_or_make_model(setting, self.folder_of(setting), lambda draft: _download(setting, draft))

    def load_preferred(self, preferred: str, fallback: str) -> Model:
        """Loads `preferred`, or `fallback` if the hub refuses it now or did so before."""
        refusal = Path(f"{self.folder_of(preferred)}.refused")
        if refusal.exists() and not self.folder_of(preferred).is_dir():
            return self.load(fallback)
        with suppress(_HubRefused):
            return self.load(preferred)
        model = self.load(fallback)
        remove_tree(self.folder_of(preferred))
        # Recorded only after the fallback has loaded, since a proxy may refuse every model.
        refusal.write_text(f"The hub refused {preferred}. Delete this file to ask again.\n", encoding="utf-8")
        return model

    def load_transformer(self, *, may_download: bool) -> "Transformer | None":
        """The gate's transformer. None where onnxruntime is not installed, or if it would have to be downloaded."""
        folder = self.transformer_folder
        if not find_spec("onnxruntime") or not (may_download or folder.is_dir()):
            return None
        # Imported late, since only a server needs it.
        from gitjournal.search.transformer import load_transformer

        def load() -> "Transformer":
            return load_transformer(*(folder / file for file in _TRANSFORMER_FILES))

        def download(draft: Path) -> None:
            _copy(_fetch_files(_TRANSFORMER, _TRANSFORMER_FILES, _TRANSFORMER_REVISION), draft)

        return _load_or_make(folder, load, download) if may_download else _load_if_intact(load)

    def _load_folder(self, name: str) -> Model:
        folder = Path(name).resolve()
        try:
            if (table_name := _word_table_name(folder)) is None:
                # The user's folder is only read. It has a prepared form if it is in another home's cache.
                place = f"{_PREPARED}-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"
                return Model(name, folder, folder / _PREPARED, self._root / place)
        except Exception as error:  # tokenizers and safetensors raise a bare Exception for a bad file.
            problem = f"The folder {name} holds no usable model ({error})."
            raise Misconfigured(problem, _SETTING_ADVICE) from error
        weights = (folder / "model.safetensors").stat()
        identity = hashlib.sha256(repr((str(folder), weights.st_size, weights.st_mtime_ns)).encode())
        converted = self._root / f"converted-{identity.hexdigest()[:16]}"
        return _load_or_make_model(name, converted, lambda draft: _convert(folder, table_name, draft))


def _load_or_make_model(name: str, folder: Path, make: Callable[[Path], None]) -> Model:
    return _load_or_make(folder, lambda: Model(name, folder, folder / _PREPARED), make)


def _load_or_make(folder: Path, load: Callable[[], T], make: Callable[[Path], None]) -> T:
    """Loads what is in a folder. If that fails, one process fills a draft with `make`, which replaces the folder."""
    if loaded := _load_if_intact(load):
        return loaded
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if loaded := _load_if_intact(load):
            return loaded
        draft = Path(f"{folder}.draft")
        remove_tree(draft)
        make(draft)
        # Removed only now: the files may be sound though they did not load, and offline there are no others.
        remove_tree(folder)
        replace_file(draft, folder)
        return load()


def _load_if_intact(load: Callable[[], T]) -> T | None:
    with suppress(Exception):  # Missing and damaged files fail in many ways.
        return load()
    return None


def _download(name: str, target: Path) -> None:
    files = _fetch_files(name, _MODEL_FILES)
    snapshot = files["model.safetensors"].parent
    if table_name := _word_table_name(snapshot):
        _convert(snapshot, table_name, target)
    else:
        _copy(files, target)


def _copy(files: dict[str, Path], target: Path) -> None:
    for name, source in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target / name)


def _fetch_files(name: str, files: Sequence[str], revision: str | None = None) -> dict[str, Path]:
    """Downloads files from the Hugging Face hub silently, and returns their paths in its client's cache."""
    # Imported late, since that takes longer than loading a model that is already here.
    from huggingface_hub import get_token, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    def fetch(file: str) -> str:
        if isinstance(cached := try_to_load_from_cache(name, file, revision=revision), str):
            return cached
        try:
            # The hub refuses a stale token even for a public model.
            return hf_hub_download(name, file, revision=revision, token=False)
        except Exception as error:
            # A private model, a company's mirror or a rate limit may require the token.
            if _status_code(error) in (*_REFUSALS, 429) and get_token():
                return hf_hub_download(name, file, revision=revision)
            raise

    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="huggingface_hub")
    try:
        # One by one: a snapshot download uses a thread pool, which Python waits for at exit.
        return {file: Path(fetch(file)) for file in files}
    except Exception as error:  # The client lets the errors of its HTTP library through.
        if (status := _status_code(error)) in _REFUSALS:
            raise _HubRefused(
                f"There is no folder {name}, and the model hub refused that name (HTTP {status}).",
                "Set GITJOURNAL_MODEL to a model's hub name or folder, or to off. "
                "A private model needs a valid HF_TOKEN.",
            ) from error
        raise Misconfigured(
            f"The model {name} could not be downloaded ({type(error).__name__}).",
            "Check the connection to huggingface.co and *.hf.co, and any proxy variables, "
            "or set GITJOURNAL_MODEL to a model's folder or to off.",
        ) from error


def _status_code(error: BaseException | None) -> int | None:
    """The HTTP status behind an error. The client reports a 403 as a missing file, with the answer as its cause."""
    from huggingface_hub.errors import HfHubHTTPError

    while error is not None and not isinstance(error, HfHubHTTPError):
        error = error.__cause__
    return int(error.response.status_code) if error else None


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
    # Imported late, since most loads convert nothing.
    from model2vec.persistence import save_pretrained
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(transformer / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    with safe_open(transformer / "model.safetensors", framework="numpy") as tensors:
        # Some models pad their table beyond the vocabulary.
        table = tensors.get_tensor(table_name)[: tokenizer.get_vocab_size()].astype(np.float32, copy=False)
    table -= table.mean(axis=0)
    _, axes_by_rising_variance = np.linalg.eigh(table.T @ table)
    axes = np.ascontiguousarray(axes_by_rising_variance[:, ::-1][:, :_DIMENSIONS])
    # Vocabularies are roughly sorted by frequency, so Zipf's law estimates a token's share from its rank.
    shares = 1 / np.arange(2, len(table) + 2)
    weights = _RARITY_SMOOTHING / (_RARITY_SMOOTHING + shares / shares.sum())
    # In blocks and at half precision, as the process keeps much of the memory that this ever used.
    vectors = np.empty((len(table), axes.shape[1]), np.float16)
    for first in range(0, len(table), _BLOCK_SIZE):
        block = slice(first, first + _BLOCK_SIZE)
        vectors[block] = table[block] @ axes * weights[block, None]
    vectors[[number for number, token in tokenizer.get_added_tokens_decoder().items() if token.special]] = 0
    save_pretrained(
        target, vectors, tokenizer, {"normalize": True, "max_length": None}, create_model_card=False
    )
