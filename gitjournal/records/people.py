"""Matches the names, logins and e-mail addresses that refer to one person."""

import difflib
from collections.abc import Callable, Iterable
from functools import cached_property

from gitjournal.records.manifest import Member


def name_key(name: str) -> str:
    """Normalises a name by dropping case, `@`, spaces and punctuation."""
    return "".join(char for char in name.casefold() if char.isalnum()) or name.strip()


def is_me(typed: str) -> bool:
    """Whether the text is `me` or `@me`."""
    return typed.strip().removeprefix("@").casefold() == "me"


class People:
    """A journal's members and authors. `authors` is called lazily."""

    def __init__(self, members: Iterable[Member], authors: Callable[[], Iterable[str]] = tuple) -> None:
        self.members = tuple(members)
        self._authors = authors

    def starting_with(self, first_name: str) -> list[tuple[str, ...]]:
        """The spellings of each person who has this as their name, first name or mailbox."""
        return self._by_first_name.get(name_key(first_name), [])

    def meant_by(self, typed: str) -> list[str]:
        """The names of the people who match exactly, or else of everyone that `typed` could be short for."""
        key = name_key(typed)
        matches = [spellings for spellings in self.everyone if key in map(name_key, spellings)]
        if not matches:
            matches = self.starting_with(_short_key(typed) if _is_address(typed) else key)
        return [spellings[0] for spellings in matches]

    def nearest(self, typed: str) -> str | None:
        """The known name of which `typed` could be a misspelling or a part."""
        names = {
            name_key(part): spellings[0]
            for spellings in self.everyone
            for name in spellings
            for part in (*name.split(), _short_key(name), name)
        }
        for key in (name_key(typed), _short_key(typed)):
            if close := difflib.get_close_matches(key, names, 1):
                return names[close[0]]
        return None

    @cached_property
    def everyone(self) -> list[tuple[str, ...]]:
        """The spellings of each person."""
        member_spellings = [tuple(member.spellings) for member in self.members]
        member_keys = {name_key(name) for spellings in member_spellings for name in spellings}
        non_members: dict[str, tuple[str, ...]] = {}
        for name in self._authors():
            if name_key(name) not in member_keys:
                non_members.setdefault(name_key(name), (name,))
        return [*member_spellings, *non_members.values()]

    @cached_property
    def _by_first_name(self) -> dict[str, list[tuple[str, ...]]]:
        people_by_key: dict[str, list[tuple[str, ...]]] = {}
        for spellings in self.everyone:
            for key in {key for name in spellings for key in (name_key(name), _short_key(name))}:
                people_by_key.setdefault(key, []).append(spellings)
        return people_by_key


class Person:
    """Everything that someone may be called: names, e-mail addresses, and a member's login and aliases."""

    def __init__(self, names: Iterable[str], people: People) -> None:
        self._people = people
        spellings = [name.strip().removeprefix("@") for name in names if name.strip()]
        self._exact_keys = {name_key(name) for name in spellings}
        for member in people.members:
            keys = {name_key(spelling) for spelling in member.spellings}
            if keys & self._exact_keys:
                self._exact_keys |= keys
                spellings += member.spellings
        self._short_keys = {_short_key(name) for name in spellings}

    def is_called(self, name: str) -> bool:
        """Whether the name means this person.

        `bob` means Bob Smith and bob@example.com too, but only while the journal knows no other Bob.
        """
        key, short = name_key(name), _short_key(name)
        if key in self._exact_keys:
            return True
        if key in self._short_keys:
            return self._is_unambiguous(key, self._exact_keys)
        if short in self._exact_keys:
            return self._is_unambiguous(short, {key}) or (
                _is_address(name) and self._is_unambiguous(short, self._exact_keys)
            )
        return False

    def _is_unambiguous(self, first_name: str, keys: set[str]) -> bool:
        """Whether everyone with this first name is the person who has these keys."""
        return all(
            not keys.isdisjoint(map(name_key, spellings))
            for spellings in self._people.starting_with(first_name)
        )


def _short_key(name: str) -> str:
    """The `name_key` of the first name, or of the part of an e-mail address before the `@`."""
    first_word = next(iter(name.split()), "")
    return name_key(first_word.removeprefix("@").partition("@")[0])


def _is_address(name: str) -> bool:
    return "@" in name.strip()[1:]
