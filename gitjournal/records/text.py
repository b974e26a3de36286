"""Text helpers: one-line excerpts, safe quoting, Unicode normalisation, words and `@` mentions."""

import json
import re
import unicodedata
from typing import Literal

from gitjournal.records.secret_scan import redact

# Persian, Indic scripts and emoji are spelt with these two invisible characters.
_JOINERS = "\u200c\u200d"
# Clients wrap a hook's output in a tag, and a model's own markers look like tags too.
_TAG_START = re.compile(r"<(?! ?[\d=(]| \w)")


# Combining marks are not word characters, apart from the two half-width sound marks of kana.
_MANY_MARKS = re.compile(r"((?:[^\w\0-\x7f]|[\uff9e\uff9f]){30})")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
# Not an address, a URL's part, a package such as @types/node, or a decorator that is called.
_MENTION = re.compile(r"(?<![\w@/.+=\\-])@(\w++(?:[.'-](?!s\b)\w++)*+)(?![(@]|/\w)")
_MAX_MENTIONS = 50


def printable_line(text: str) -> str:
    """The text with a space for each line break, control character or direction mark."""
    return "".join(char if char.isprintable() or char in _JOINERS else " " for char in text)


def excerpt(text: str, limit: int = 60) -> str:
    """The start of a text on one line, for a message or a commit subject. It never repeats a secret."""
    start = redact(text.lstrip()[: limit * 4])
    line = " ".join(printable_line(start).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def headline(text: str, limit: int = 60) -> str:
    """The excerpt of a text's first line."""
    return excerpt(text.lstrip().partition("\n")[0], limit)


def quoted(text: str, limit: int = 60) -> str:
    """An excerpt in double quotes, escaped so that stored text cannot close them."""
    return json.dumps(excerpt(text, limit), ensure_ascii=False)


def without_tags(as_json: str) -> str:
    """Escapes each `<` in JSON that could open or close a tag."""
    return _TAG_START.sub(r"\\u003c", as_json)


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """The text in a normal form.

    Python takes quadratic time to sort a run of combining marks, so a run longer than any language has is
    normalised in pieces.
    """
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _MANY_MARKS.split(text))


def mentioned_in(text: str) -> list[str]:
    """The names after `@`, outside code, each once."""
    if "@" not in text:
        return []
    return list(dict.fromkeys(_MENTION.findall(_CODE.sub(" ", text))))[:_MAX_MENTIONS]


def unique_words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
