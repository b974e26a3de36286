"""Translates the console's text and dates into English or Simplified Chinese. Stored text is never translated.

Page text is in zh.toml, and the messages of operations are in messages.toml.
"""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from importlib.resources import files
from typing import Any

from gitjournal.messages import Argument, Message, Sentences, Term, Wording
from gitjournal.records.times import DAY_ONLY, local_time

CHINESE = tomllib.loads((files(__package__) / "zh.toml").read_text(encoding="utf-8"))
TABLES = tomllib.loads((files(__package__) / "messages.toml").read_text(encoding="utf-8"))
_ENGLISH_WORDS = {
    "fyi": "FYI",
    "todo": "To-do",
    "handoff": "Hand-off",
    "new": "Write",
    "personal_reflection": "Reflection",
    "auto": "As the system",
    "validation_error": "That cannot be used",
    "permission_denied": "That is not allowed",
    "resource_not_found": "Not found",
    "conflict": "Something changed meanwhile",
    "configuration_error": "The journal needs setting up",
    "secret_detected": "That looks like a secret",
    "internal_error": "Something went wrong",
    "sync_error": "Sync failed",
}
_TERM_FIELDS = ("entry_type", "status", "flag_type", "significance_type", "enforce")
_MINUTE, _HOUR, _DAY = 60, 3_600, 86_400


def preferred_language(accept_language: str) -> str:
    """Return the first supported language in an Accept-Language header."""
    codes = (part.strip().lower()[:2] for part in accept_language.split(","))
    return next((code for code in codes if code in ("en", "zh")), "en")


@dataclass(frozen=True)
class Language(Wording):
    """Words the page's own text, and the messages of operations with the console's field names."""

    code: str

    def say(self, english: str, /, **values: Any) -> str:
        """Translate and format a sentence. In `singular|plural`, the value `n` selects the form."""
        text: str = CHINESE["sentences"][english] if self.code == "zh" else english
        return text.split("|")[0 if values.get("n") == 1 else -1].format(**values)

    def word(self, term: str) -> str:
        """Translate a vocabulary term. A team's custom term is only capitalized."""
        translations = CHINESE["words"] if self.code == "zh" else _ENGLISH_WORDS
        return translations.get(term) or term.replace("_", " ").capitalize()

    def decision_status(self, status: str) -> str:
        translations: dict[str, str] = CHINESE["decision_statuses"] if self.code == "zh" else {}
        return translations.get(status) or status.capitalize()

    def day(self, day: date | str) -> str:
        day = date.fromisoformat(day) if isinstance(day, str) else day
        values = {"day": day.day, "name": f"{day:%b}", "month": day.month, "year": day.year}
        if day.year == date.today().year:
            return self.say("{day} {name}", **values)
        return self.say("{day} {name} {year}", **values)

    def month(self, day: date) -> str:
        return self.say("{name} {year}", name=f"{day:%b}", month=day.month, year=day.year)

    def weekday(self, day: date) -> str:
        age = (date.today() - day).days
        return self.word({0: "today", 1: "yesterday"}.get(age) or f"{day:%A}".lower())

    def ago(self, stamp: str) -> str:
        seconds = int((datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds())
        if stamp.endswith(DAY_ONLY) or not -_MINUTE < seconds < 14 * _DAY:
            return self.day(local_time(stamp).date())
        if seconds >= _DAY:
            return self.say("{n} day ago|{n} days ago", n=seconds // _DAY)
        if seconds >= _HOUR:
            return self.say("{n} h ago", n=seconds // _HOUR)
        return self.say("{n} min ago", n=seconds // _MINUTE) if seconds >= _MINUTE else self.say("just now")

    def template(self, english: str) -> str:
        return str(TABLES["messages"].get(english, {}).get(self.code, english))

    def value(self, value: object) -> object:
        if isinstance(value, Argument):
            return f"“{self.field_name(value)}”"
        if isinstance(value, Term):
            return self.word(value)
        if isinstance(value, date):
            return self.day(value)
        return super().value(value)

    def join(self, items: Sequence[str]) -> str:
        return ("、" if self.code == "zh" else ", ").join(items)

    def field_name(self, name: str) -> str:
        """The page's name for an argument or a stored key. A team's own key stays as it is."""
        english, chinese = TABLES["fields"].get(name, (name, name))
        return str(chinese if self.code == "zh" else english)

    def field_value(self, value: Any, name: str) -> str:
        """Format a stored value of the field `name`, with a term of the vocabulary in this language."""
        return self.word(_as_text(value)) if name in _TERM_FIELDS else _as_text(value)

    def language_of(self, text: str) -> str:
        """The language that `text` comes out in: English if any sentence is plain text."""
        if isinstance(text, Sentences):
            return "en" if "en" in map(self.language_of, text.parts) else self.code
        return self.code if isinstance(text, Message) else "en"


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_as_text, value))
    if isinstance(value, dict) and "path" in value:
        # A citation, whose hashes mean nothing to a reader.
        signs = {"path": "", "symbol": "#", "lines": ":"}
        return "".join(f"{sign}{value[key]}" for key, sign in signs.items() if key in value)
    if isinstance(value, dict):
        return " ".join(map(_as_text, value.values()))
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
