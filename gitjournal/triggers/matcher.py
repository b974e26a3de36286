"""The one matcher of triggers, for hooks, `guard`, the Action and recall.

Triggers are compiled into a table for each kind. A table's key is something that every match must contain, such as
a command's last word. Its rows stay marshalled until that key is seen, so that loading it takes almost no time.
"""

import marshal
import re

from gitjournal.triggers import globs
from gitjournal.triggers.errors import normalize, simplify
from gitjournal.triggers.shell import Chain, parse_chains

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

_KINDS = ("running", "error", "quoted_error", "editing", "adding")
_MAX_ADDED_CHARACTERS = 5_000_000
_MIN_TEXT_CHARACTERS = 4
_WITHOUT_SUBCOMMANDS = {"make", "rm"}
# Other programs have long options with one dash, such as `go test -race`.
_WITH_COMBINED_OPTIONS = {"git", "rm", "cp", "mv", "ln", "sed", "chmod", "chown", "rsync", "docker"}
_MAX_COMBINED_OPTIONS = 4
_FLAGS = {"--silent", "--quiet", "-q", "--verbose", "--yes", "--global", "--offline", "--json", "--debug"}
_NEVER_VALUES = {"run", "run-script", "exec", "help"}
_EVERYDAY_PROGRAMS = """git cd ls dir pwd echo printf cat head tail grep find sed awk wc sort cp mv rm mkdir touch
    test true false set export env source which sh bash zsh cmd pwsh powershell"""
_COMMON_ERROR_WORDS = """error errors err exception warning warnings warn fatal fail fails failed failure failures
    failing panic traceback most recent call last stack trace exit exited code status non zero nonzero returned
    command process test tests build file directory line path found such invalid unknown unexpected occurred
    something went wrong cannot can could unable missing named module info debug ok true false none null undefined
    a an the no not or in at of to is was has with t npm git assert assertion assertionerror typeerror valueerror
    keyerror indexerror attributeerror nameerror runtimeerror syntaxerror importerror modulenotfounderror oserror
    couldn connect connecting connection refused reset closed server host request timed timeout out permission
    access denied operation permitted open read write load find create start does exist exists already"""
_COMMON_CODE_WORDS = """if else elif for while in is not and or the def class return import from function const let
    var self this new true false none null int str end public private static void"""


class Triggers:
    """The triggers of one entry, and the errors that its text quotes."""

    def __init__(
        self,
        id: "Any",
        running: "Iterable[str]" = (),
        errors: "Iterable[str]" = (),
        editing: "Iterable[str]" = (),
        adding: "Iterable[str]" = (),
        quoted_errors: "Iterable[str]" = (),
    ) -> None:
        self.id = id
        self.running = tuple(running)
        self.errors = tuple(errors)
        self.editing = tuple(editing)
        self.adding = tuple(adding)
        self.quoted_errors = tuple(quoted_errors)


class Action:
    """A command, the `error_text` of its output, or edits: each a path from the root and the added text.

    A path that ends with a slash is a folder with everything in it. `removed` has the text that the edits take out of
    each path. `hashed_output` is from `hash_words`.
    """

    def __init__(
        self,
        command: str = "",
        output: str = "",
        edits: "Iterable[tuple[str, str]]" = (),
        removed: "Mapping[str, str] | None" = None,
        hashed_output: str = "",
    ) -> None:
        self.command = command
        self.output = output
        self.edits = tuple(edits)
        self.removed = dict(removed or {})
        self.hashed_output = hashed_output


class Match:
    """The trigger that an action set off. `path` is the edited file, if there is one."""

    def __init__(self, id: "Any", kind: str, trigger: str, path: str = "") -> None:
        self.id = id
        self.kind = kind
        self.trigger = trigger
        self.path = path


def why_too_broad(kind: str, text: str) -> str | None:
    """Why this cannot be a trigger, with a better example. `kind` is that of a `Match`."""
    # Imported late, since a hook only matches.
    from gitjournal.messages import Message

    if kind == "running":
        chains = parse_chains(text)
        program = chains[0][-1][0] if chains else ""
        if not any(map(str.isalnum, program)) or program.startswith(("-", "$")) or globs.is_pattern(program):
            return Message("It names no program. Give a program and its words, such as `npm install`.")
        if any(char in text for char in ";&|\n") and len(chains) > 1:
            return Message(
                "It has several commands. Give only the one that is the mistake, such as `npm install`."
            )
        if _comparable(chains[0]) in ([[name]] for name in _EVERYDAY_PROGRAMS.split()):
            return Message("Almost every session runs this program. Add its words, as in `git push --force`.")
    elif kind == "editing":
        if not _glob_key(text.replace("\\", "/")).strip(". "):
            return Message(
                "It matches almost every file. Name a folder or a kind of file, such as `src/gen/**` or `*.lock`."
            )
        if re.search(r"\{[^{},]*,", text):
            return Message("Globs have no braces. Give a trigger for each choice, such as `*.ts` and `*.js`.")
    elif kind == "adding":
        text = text.strip()
        if _is_short(text) or text.lower() in _COMMON_CODE_WORDS.split():
            return Message(
                "Almost every change adds this. Give more of the text, such as `datetime.utcnow(`."
            )
    else:
        common = _COMMON_ERROR_WORDS.split()
        words = [word for word in re.findall(r"\w+", normalize(text)) if word not in common]
        if _is_short(text) or not any(len(word) > (2 if word.isdigit() else 1) for word in words):
            return Message(
                "Many unrelated errors say this. Give the distinctive part, such as `No module named mpmath`."
            )
    return None


def hash_words(text: str) -> str:
    """The words of an error as hashes that a trigger can match, but that are too short to give the words back."""
    from binascii import crc32

    return "".join(f"{crc32(word.encode()) & 0xFFFF:04x} " for word in re.findall(r"\w+", normalize(text)))


def compile_triggers(all: "Iterable[Triggers]") -> "Any":
    """Plain data for `find_matches`, which `marshal` can store. Triggers that are too broad are left out."""
    tables: dict[str, dict[str, list[Any]]] = {kind: {} for kind in _KINDS}
    for triggers in all:
        for kind, text, key, pattern in _rows(triggers):
            tables[kind].setdefault(key, []).append((triggers.id, text, pattern))
    return {kind: {key: marshal.dumps(rows) for key, rows in table.items()} for kind, table in tables.items()}


def find_matches(compiled: "Any", action: Action) -> list[Match]:
    """What the action sets off: at most one match for each entry and file."""
    found: dict[tuple[Any, str], Match] = {}
    for match in _matches(compiled, action):
        found.setdefault((match.id, match.path), match)
    return list(found.values())


def _rows(triggers: Triggers) -> "Iterator[tuple[str, str, str, Any]]":
    """Each usable trigger's kind, text, key and compiled form."""

    def usable(kind: str, texts: tuple[str, ...]) -> list[str]:
        return [text for text in texts if not why_too_broad(kind, text)]

    for text in usable("running", triggers.running):
        chain = _comparable(parse_chains(text)[0])
        yield "running", text, chain[-1][-1], chain
    for kind, texts in (("error", triggers.errors), ("quoted_error", triggers.quoted_errors)):
        for text in usable(kind, texts):
            phrase = normalize(text)
            yield kind, text, _phrase_key(phrase), phrase
    files = [(text, _glob(text)) for text in usable("editing", triggers.editing)]
    if not triggers.adding:
        for text, glob in files:
            yield "editing", text, _glob_key(glob), glob
    elif files or not triggers.editing:
        for text in usable("adding", triggers.adding):
            phrase = " ".join(text.split())
            yield "adding", text, _phrase_key(phrase), (phrase, [glob for _, glob in files])


def _matches(compiled: "Any", action: Action) -> "Iterator[Match]":
    def rows(kind: str, keys: "Iterable[str]") -> "Iterator[Any]":
        for key in sorted(compiled[kind].keys() & keys):
            yield from marshal.loads(compiled[kind][key])

    if action.command and compiled["running"]:
        by_word: dict[str, list[Chain]] = {}
        for chain in map(_comparable, parse_chains(action.command)):
            for word in {word for command in chain for word in command}:
                by_word.setdefault(word, []).append(chain)
        for entry_id, text, wanted in rows("running", by_word):
            if any(_chain_matches(wanted, chain) for chain in by_word[wanted[-1][-1]]):
                yield Match(entry_id, "running", text)
    if action.output and (compiled["error"] or compiled["quoted_error"]):
        words = _words(simplify(action.output))
        possible = [
            (Match(entry_id, kind, text), phrase)
            for kind in ("error", "quoted_error")
            for entry_id, text, phrase in rows(kind, words)
            if _words(phrase) <= words
        ]
        output = normalize(action.output) if possible else ""
        yield from (match for match, phrase in possible if _count(output, phrase))
    if action.hashed_output:
        for kind in ("error", "quoted_error"):
            for entry_id, text, phrase in rows(kind, compiled[kind]):
                if hash_words(phrase) in action.hashed_output:
                    yield Match(entry_id, kind, text)
    counts: dict[tuple[Any, str, str, str], int] = {}
    for path, added in action.edits:
        is_folder = path.endswith("/")
        keys = [key for key in compiled["editing"] if is_folder or key in path]
        for entry_id, text, glob in rows("editing", keys):
            if (is_folder and glob.startswith(path)) or (
                _glob_key(glob) in path and globs.matches(glob, path.rstrip("/"))
            ):
                yield Match(entry_id, "editing", text, path)
        if added and compiled["adding"]:
            added = " ".join(added[:_MAX_ADDED_CHARACTERS].split())
            for entry_id, text, (phrase, files) in rows("adding", _words(added)):
                if (count := _count(added, phrase)) and (
                    not files or any(globs.matches(glob, path) for glob in files)
                ):
                    key = (entry_id, text, phrase, path)
                    counts[key] = counts.get(key, 0) + count
    for (entry_id, text, phrase, path), count in counts.items():
        if count > _count(" ".join(action.removed.get(path, "")[:_MAX_ADDED_CHARACTERS].split()), phrase):
            yield Match(entry_id, "adding", text, path)


def _comparable(chain: Chain) -> Chain:
    """Gives one spelling to `--mode=x` and `--mode x`, `./dist/` and `dist`, `NPM` and `npm`, and `-rf` and `-r -f`."""
    commands = []
    for program, *arguments in chain:
        words = [program.lower()]
        for argument in arguments:
            if words[0] in _WITH_COMBINED_OPTIONS and _is_short_options(argument):
                words += (f"-{letter}" for letter in argument[1:])
            else:
                for word in argument.split("=", 1) if argument.startswith("-") else [argument]:
                    words.append(word.replace("\\", "/").rstrip("/").removeprefix("./") or word)
        commands.append(words)
    return commands


def _is_short_options(word: str) -> bool:
    """After `-m`, the rest of the word is a message."""
    letters = word[1:]
    is_short = word.startswith("-") and letters.isalpha() and len(letters) <= _MAX_COMBINED_OPTIONS
    return is_short and "m" not in letters[:-1]


def _chain_matches(wanted: Chain, chain: Chain) -> bool:
    """A trigger that names a wrapper, as `sudo pip` does, matches only under that wrapper."""
    remaining = iter(chain)
    return all(any(_command_matches(part, command) for command in remaining) for part in wanted)


def _command_matches(wanted: list[str], command: list[str]) -> bool:
    """Whether the command has these words, with no other subcommand before the first.

    So `git push` matches `git -C app push`, but not `git stash push`. A word after an option may be its value.
    """
    if wanted[0] != command[0] or ("--help" in command and "--help" not in wanted):
        return False
    if not _has_arguments(wanted[1:], command[1:]):
        return False
    if len(wanted) == 1 or not _is_subcommand(wanted[1]) or wanted[0] in _WITHOUT_SUBCOMMANDS:
        return True
    return not any(
        _is_subcommand(command[index]) and not _may_be_value(command[index], command[index - 1])
        for index in range(1, command.index(wanted[1], 1))
    )


def _has_arguments(wanted: list[str], arguments: list[str]) -> bool:
    """An option may stand anywhere, alone or with the word after it. The other words must come in order."""
    pairs = set(zip(arguments, arguments[1:], strict=False))  # noqa: RUF007 - itertools is not loaded
    remaining = iter(arguments)
    for previous, word in zip(["", *wanted], wanted, strict=False):
        is_value = previous.startswith("-") and (previous, word) in pairs
        if not is_value and word not in (arguments if word.startswith("-") else remaining):
            return False
    return True


def _is_subcommand(word: str) -> bool:
    return word[:1].isalpha() and word.replace("-", "").isalnum()


def _may_be_value(word: str, previous: str) -> bool:
    may_take_value = previous.startswith("-") and not previous.startswith("--no-") and previous not in _FLAGS
    return may_take_value and word not in _NEVER_VALUES


def _glob(text: str) -> str:
    """A path without wildcards is a file, or a folder with everything in it."""
    text = text.strip().replace("\\", "/")
    glob = globs.from_root(text).rstrip("/")
    return glob if "*" in text else f"{glob}/**"


def _glob_key(glob: str) -> str:
    """The longest text that every matching path contains."""
    return max(re.split(r"\[.*\]|[*?/]", glob), key=len)


def _is_short(text: str) -> bool:
    # Counted in bytes, since two Chinese characters can say as much as a word.
    return len(text.strip().encode(errors="replace")) < _MIN_TEXT_CHARACTERS


def _words(text: str) -> set[str]:
    """Only ASCII counts, since other scripts may have no spaces. The empty word is the key of their phrases."""
    return {"", *re.findall(r"[A-Za-z0-9]+", text)}


def _phrase_key(phrase: str) -> str:
    return max(sorted(_words(phrase)), key=len)


def _count(text: str, phrase: str) -> int:
    """How often the phrase occurs with its first and last words whole: `eval(` is not in `literal_eval(`."""
    if phrase not in text:
        return 0
    before = r"(?<!\w)" if phrase[0].isascii() and phrase[0].isalnum() else ""
    after = r"(?!\w)" if phrase[-1].isascii() and phrase[-1].isalnum() else ""
    return len(re.findall(before + re.escape(phrase) + after, text, re.ASCII))
