"""A loaded model2vec model: a tokenizer, and one vector for each token.

The model is cached on disk in a prepared form, so that it loads quickly and all processes share its table.

A model tokenizes a script that it never learned letter by letter, so any two texts in that script share most tokens
and seem to mean the same. Text in such scripts is removed before tokenizing.
"""

import io
import json
import re
import secrets
import unicodedata
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from model2vec_rs import Tokenizer
from numpy.typing import NDArray

from gitjournal.git.disk import remove_tree, replace_file
from gitjournal.search.words import STOP_WORDS

# An English BERT has under 50 tokens for an alphabet, and 244 Han characters. A learned script has thousands.
_MIN_TOKENS_PER_SCRIPT = 500
_ALWAYS_READ = "LATIN"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_NO_LETTERS = re.compile(r"[\W\d_]+")

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_WORD_START_MARKS = "▁Ġ"
# Raise the number when the files, the stop words or the reading of scripts change.
_CACHE_FORMAT = 1

_SURROGATE = re.compile("[\ud800-\udfff]")


class Model:
    """Turns text into tokens. `table` has each token's vector. `caches` are folders for its prepared form."""

    def __init__(self, name: str, folder: Path, *caches: Path) -> None:
        model = _load_prepared(folder, caches)
        self.name = name
        self.table, self.norms, self.fingerprint = model.table, model.norms, model.fingerprint
        self.dimensions: int = model.table.shape[1]
        self.is_filler = model.is_filler
        """For each token, whether it is a stop word or punctuation."""
        self._tokenizer = Tokenizer.from_str(model.tokenizer)
        self._scripts = model.scripts

    @property
    def is_multilingual(self) -> bool:
        return bool(set(self._scripts) - {"", _ALWAYS_READ})

    def tokenize(self, texts: Sequence[str]) -> tuple[Integers, Integers]:
        """The tokens of all texts in a row, and the offsets at which each text starts and the last ends.

        Text in a script that the model cannot read gives no tokens.
        """
        readable = [_readable_part(_SURROGATE.sub(" ", text), self._scripts) for text in texts]
        return self._tokenizer.tokenize(readable, max_length=None)

    def whole_words(self, words: Collection[str]) -> set[str]:
        """The words that are a single token. The vocabulary serves as a dictionary."""
        lengths = np.diff(self.tokenize(list(words))[1]).tolist() if words else []
        return {word for word, length in zip(words, lengths, strict=True) if length == 1}


def _readable_part(text: str, scripts: Sequence[str]) -> str:
    """The text without the letters of other scripts.

    A line that is mostly unreadable is dropped whole, since its punctuation and a stray `API` do not represent it.
    """
    if text.isascii():
        return text
    readable = {"", _ALWAYS_READ, *scripts}
    unreadable = {
        ord(letter): " " for letter in set(_NOT_ASCII.findall(text)) if _script(letter) not in readable
    }
    if not unreadable:
        return text
    lines = ((line, line.translate(unreadable)) for line in text.splitlines())
    return "\n".join(rest for line, rest in lines if 2 * _letter_bytes(rest) > _letter_bytes(line))


def _letter_bytes(text: str) -> int:
    """The size of the letters in bytes, since one Han character carries as much as several Latin letters."""
    return len(_NO_LETTERS.sub("", text).encode())


@lru_cache(maxsize=8_000)
def _script(character: str) -> str:
    """The first word of a letter's or vowel sign's Unicode name, such as `CYRILLIC`. Otherwise empty."""
    plain = unicodedata.normalize("NFKD", character)[0]
    if unicodedata.category(plain) not in ("Lu", "Ll", "Lo", "Mc", "Mn"):
        return ""
    script = unicodedata.name(plain, "UNNAMED").partition(" ")[0]
    return "" if script in ("COMBINING", "VARIATION") else script


class _PreparedModel(NamedTuple):
    table: Floats
    """Each token's vector, with its weight."""
    norms: Floats
    is_filler: Mask
    scripts: list[str]
    tokenizer: str
    """As JSON."""
    fingerprint: str


def _load_prepared(source: Path, caches: Sequence[Path]) -> _PreparedModel:
    """The model2vec model in `source`, from the first cache that is up to date. Otherwise it is saved to the last."""
    files = sorted((file.name, file.stat()) for file in source.iterdir() if file.is_file())
    stamp = repr((_CACHE_FORMAT, [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]))
    for cache in caches:
        if cached := _read_cache(cache, stamp):
            return cached
    model = _prepare(source)
    if not caches:
        return model
    _write_cache(caches[-1], stamp, model)
    return _read_cache(caches[-1], stamp) or model


def _prepare(source: Path) -> _PreparedModel:
    # Imported late: these take a second and 100 MB.
    from model2vec import StaticModel
    from tokenizers.decoders import ByteLevel

    static = StaticModel.from_pretrained(source, force_download=False)
    table = np.ascontiguousarray(static.embedding, np.float32)
    if static.token_mapping is not None:
        table = table[static.token_mapping]
    if static.weights is not None:
        table = table * static.weights.astype(np.float32)[:, None]
    tokens = static.tokens
    words = [token.lstrip(_WORD_START_MARKS).lower() for token in tokens]
    is_filler = np.array([word in STOP_WORDS or not any(map(str.isalnum, word)) for word in words])
    # A byte-level vocabulary writes every byte as a Latin letter.
    if isinstance(decoder := static.tokenizer.decoder, ByteLevel):
        tokens = tuple(decoder.decode([token]) for token in tokens)
    pieces = {_NO_LETTERS.sub("", token).lower() for token in tokens if not token.isascii()}
    counts = Counter(_script(piece[0]) for piece in pieces if piece)
    scripts = sorted(script for script, count in counts.items() if count >= _MIN_TOKENS_PER_SCRIPT)
    norms = np.sqrt(np.vecdot(table, table))
    return _PreparedModel(table, norms, is_filler, scripts, static.tokenizer.to_str(), _checksum(table.data))


def _read_cache(cache: Path, stamp: str) -> _PreparedModel | None:
    # Damaged files fail in many ways, and are all rebuilt.
    with suppress(Exception):
        # The archive checks its own parts.
        with np.load(io.BytesIO((cache / "rest.npz").read_bytes())) as rest:
            facts, norms, is_filler = json.loads(rest["facts"].tobytes()), rest["norms"], rest["is_filler"]
        if facts.pop("stamp") == stamp:
            table = np.asarray(np.load(cache / "table.npy", mmap_mode="r"))
            if _checksum(table.data) == facts["fingerprint"]:
                return _PreparedModel(table, norms, is_filler, **facts)
    return None


def _write_cache(cache: Path, stamp: str, model: _PreparedModel) -> None:
    """Files are replaced and never changed, since others may have mapped them. A failure costs only time."""
    facts = {
        "stamp": stamp,
        "scripts": model.scripts,
        "tokenizer": model.tokenizer,
        "fingerprint": model.fingerprint,
    }
    draft = cache.with_name(f"{cache.name}.{secrets.token_hex(4)}")
    with suppress(OSError):
        draft.mkdir(parents=True)
        np.save(draft / "table.npy", model.table)
        packed = np.frombuffer(json.dumps(facts).encode(), np.uint8)
        np.savez(draft / "rest.npz", facts=packed, norms=model.norms, is_filler=model.is_filler)
        if not _read_cache(cache, stamp):
            remove_tree(cache, ignore_errors=True)
            replace_file(draft, cache)
    remove_tree(draft, ignore_errors=True)


def _checksum(data: memoryview) -> str:
    return f"{zlib.crc32(data):08x}"
