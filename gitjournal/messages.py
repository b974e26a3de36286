"""Translatable messages: English strings that keep their template and values, so a front end can reword them.

The console translates by template (`web/messages.toml`), and a test fails if one lacks its translation. Plain text
stays English everywhere. Join messages with `Sentences`, since `+` and f-strings give plain text.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self


class Argument(str):
    """The name of an operation's argument, which is an option on the command line and a field in the console."""


class Term(str):
    """A word of the vocabulary, such as an entry type."""


class Message(str):
    """English text made from a template and its values. The template is the key of its translations.

    A value may be an `Argument`, a `Term`, another `Message`, or a list, which is joined with commas.
    """

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> Self:
        message = super().__new__(cls, _ENGLISH.fill(template, values))
        message.template = template
        message.values = values
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), self.values


class Sentences(str):
    """Several texts joined with spaces, each translated separately."""

    parts: tuple[str, ...]

    def __new__(cls, *parts: str) -> Self:
        sentences = super().__new__(cls, " ".join(filter(None, parts)))
        sentences.parts = tuple(filter(None, parts))
        return sentences


class Wording:
    """Renders messages in English, as tools return them. Front ends subclass it to translate or reword."""

    def text(self, text: str) -> str:
        """Rewords a message. Plain text is returned unchanged."""
        if isinstance(text, Sentences):
            return " ".join(map(self.text, text.parts))
        return self.fill(self.template(text.template), text.values) if isinstance(text, Message) else text

    def fill(self, template: str, values: dict[str, Any]) -> str:
        return template.format_map({name: self.value(value) for name, value in values.items()})

    def template(self, english: str) -> str:
        return english

    def value(self, value: object) -> object:
        if isinstance(value, list):
            return self.join([str(self.value(item)) for item in value])
        return self.text(value) if isinstance(value, str) else value

    def join(self, items: Sequence[str]) -> str:
        return ", ".join(items)


_ENGLISH = Wording()


def to_json(text: str) -> str:
    """A text as JSON. A message keeps its template, and its values become texts."""

    def stored(value: object) -> object:
        if isinstance(value, Message):
            return {"template": value.template, **{name: stored(item) for name, item in value.values.items()}}
        return str(value)

    return json.dumps(stored(text))


def from_json(stored: str, english: str) -> str:
    """The message that `to_json` stored. If that is damaged or says something else, it is `english`."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        text: str = json.loads(stored, object_hook=lambda values: Message(values.pop("template"), **values))
        if text == english:
            return text
    return english


def message_of(error: Exception) -> str:
    """An exception's text. Unlike `str`, this keeps a `Message` that it was raised with."""
    return error.args[0] if error.args and isinstance(error.args[0], Message) else str(error)
