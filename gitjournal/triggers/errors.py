"""Finds the errors in a command's output or in a note, and puts them in a form that can be compared.

What a hook runs after every command uses string methods, since compiling a regular expression costs more.
"""

import re

from gitjournal.triggers.shell import is_in_place, parse_commands

_START_CHARACTERS = 8_000
_END_CHARACTERS = 16_000
_MAX_LINE_CHARACTERS = 500
_MIN_EPHEMERAL_PORT = 32_768
_MIN_QUOTED_WORDS = 3
_MAX_QUOTED = 5
_MIN_COMMIT_DIGITS = 7

_QUOTES = "'\"`\u2018\u2019\u201c\u201d"
_PUNCTUATION = "()[]{}<>,;:.!"
_DIGITS = "0123456789"

# Programs that show or move files and run no code of the project.
_VIEWERS = (
    " cat bat nl head tail less more sed awk grep egrep fgrep rg ag ack find fd ls tree wc sort uniq cut tr diff jq"
    " yq strings xargs tee echo printf cd pushd popd pwd which type test [ [[ true export sleep man mkdir rm cp mv"
    " touch set read tac column file stat du basename dirname realpath gitjournal findstr dir get-content gc"
    " get-childitem gci select-string sls select-object select where-object sort-object out-string set-location"
    " write-host write-output activate "
)
_VIEWING_SUBCOMMANDS = {
    "git": ("diff", "log", "show", "grep", "blame", "status", "ls-files", "cat-file"),
    "gh": ("issue", "pr", "search"),
}
_CHANGING_GH_COMMANDS = {"create", "merge", "edit", "checkout", "close", "comment", "review", "ready"}
_SHELLS = ("bash", "sh", "zsh", "dash", "fish", "(eval)")

_LABELS = ("error", "fatal", "panic", "err!", "err", "e")
_LABEL_PARTS = ("err", "exception", "fatal", "panic", "e:")
_PHRASES = (
    *("not found", "no such ", "no module named", "permission denied", "access denied", "is denied"),
    *("refused", "cannot ", "can't ", "could not ", "couldn't ", "unable to ", "failed to ", "timed out"),
    *("not permitted", "undefined reference", "undefined: ", "no rule to make", "missing separator"),
    *("is not recognized", "already in use", "already allocated", "segmentation fault", "no space left"),
    *("out of memory", "[rejected]", "no required module", "missing go.sum", "requires go ", "panicked at"),
    *("bad interpreter", "no matches found", "unbound variable", "bad substitution", "syntax error"),
    *("illegal option", "invalid option", "missing script", "unrecognized ", "unsupported ", "invalid "),
    *("is not set", "must be set", "out of date", "does not exist", "unknown option"),
    *("error response from", "toomanyrequests", "inconsistent vendoring"),
)
# Lines that only say that something failed, or where to read more.
_SUMMARIES = (
    *("exit status", "exit code", "exited with", "exited-with", "aborting due to", "could not compile"),
    *("complete log", "for more information, ", "command failed", "build failed", "build failure"),
    *("] -> [help", "] [help", "compilation failed", "generation-failed", "error originates"),
    *("error collecting", "re-run maven", "failed to push some", "full stack trace", "lifecycle script"),
    "elifecycle",
)
_SOURCE_MARKS = ("raise ", "throw ", "except ", "catch ", "return ", "print(", "assert ", "#", "//", ">")
_QUOTATIONS = {"`": "`([^`]+)`", '"': '"([^"]+)"', "'": r"(?<!\w)'(\w.{1,300}?)'(?!\w)"}
# In a quotation these words suffice. In output, too many ordinary lines have them.
_FAILURE_WORDS = (
    r"(?i)(?<![\w-])(?:failed|invalid|missing|denied|does not|is not|is locked|unsupported|unknown|too many|exceeded"
    r"|expired|mismatch|deadlock|already exists)\b"
)
# Words that many unrelated errors share.
_COMMON_WORDS = (
    " a an the is are was be to of in on at or and for with has have no not cannot can could unable failed error"
    " fatal err npm such file directory found find command module named permission denied invalid syntax object"
    " attribute nonetype type value undefined null none read properties property reading connection refused timed"
    " does exist test tests build unknown missing argument already exists too many code exit"
    " out errno unexpected token list index range open function defined operation permitted import name "
)


def normalize(text: str) -> str:
    """The text in lower case on one line, without colours, quotes, paths, addresses and line numbers."""
    return " ".join(" ".join(stable_parts(simplify(text))).split())


def simplify(text: str) -> str:
    """The text in lower case, without colours and quotes. It has all the words of `normalize`, and is far quicker."""
    text = _plain(text).replace('\\"', "")
    for quote in _QUOTES:
        text = text.replace(quote, "")
    return text.lower()


def stable_parts(text: str) -> list[str]:
    """The runs of words between the paths, addresses and line numbers, which differ from one run to the next."""
    parts: list[list[str]] = [[]]
    previous = ""
    for word in text.split():
        if word.isalpha() or (kept := _stable_word(word, previous)) == word:
            parts[-1].append(word)
        else:
            parts.append([kept] if kept else [])
        previous = word
    return [" ".join(part) for part in parts if part]


def error_text(command: str, output: str, failed: bool | None) -> str:
    """The part of a command's output in which triggers are looked for. Empty if it only mentions errors.

    `failed` is None if the exit code is unknown.
    """
    if not output:
        return ""
    commands = parse_commands(command)
    lines = _plain(output).splitlines()
    viewers = [words for words in commands if is_viewer(words)]
    if commands and len(viewers) == len(commands):
        programs = (*_SHELLS, *(words[0] for words in commands))
        return "\n".join(line for line in lines if _is_reported_by(line, programs, bool(failed)))
    if any(words[0] in ("git", "diff") for words in viewers):
        lines = _without_history(lines)
    if any(words[0] == "git" for words in commands):
        lines = [line for line in lines if not _is_commit_subject(line)]
    for program, *arguments in viewers:
        operands = [word for word in arguments if not word.startswith("-") and not word.isdecimal()]
        if program in ("grep", "rg") and len(operands) > max(1, arguments.count("-e")):
            # A search of files finds mentions, unlike a filter on a pipe.
            lines = [line for line in lines if operands[0] not in line]
        elif (
            program in ("cat", "head", "tail", "sed")
            and operands
            and not any(word.startswith("-") and is_in_place(word) for word in arguments)
            and not (failed or may_hide_failure(command))
        ):
            return ""
    lines = [line for line in lines if not _is_source(line)]
    if failed is not False or may_hide_failure(command) or not command:
        return "\n".join(lines)
    return "\n".join(line for _, line in _ranked_lines("\n".join(lines)))


def may_hide_failure(command: str) -> bool:
    """Whether the script goes on after a command, as in a pipe, so that its exit code may be another command's."""
    unquoted = "".join("".join(command.strip().split('"')[::2]).split("'")[::2])
    return any(mark in unquoted for mark in "|;\n")


def error_lines(text: str) -> list[str]:
    """The distinct lines that report an error. Those that are most likely to name its cause come first."""
    # The last exception of a chain is the one that ended the program. A compiler's first error causes the rest.
    ranked = [
        (-rank, -number if rank == _EXCEPTION else number, line.strip()[:_MAX_LINE_CHARACTERS])
        for number, (rank, line) in enumerate(_ranked_lines(_plain(text)))
    ]
    return list(dict.fromkeys(line for _, _, line in sorted(ranked)))


def quoted_errors(note: str) -> list[str]:
    """The errors that a note quotes or has on a line of their own, if they are distinctive enough to match by."""
    found = []
    for line in _plain(note).replace("\u201c", '"').replace("\u201d", '"').splitlines():
        quotes = [
            quote
            for mark, pattern in _QUOTATIONS.items()
            if mark in line
            for quote in re.findall(pattern, line)
        ]
        quotes = [quote for quote in quotes if _rank(quote) or re.search(_FAILURE_WORDS, quote)]
        if not quotes:
            quotes = _unquoted_error(line)
        found += [message_of(quote) for quote in quotes]
    return list(dict.fromkeys(filter(_is_distinctive, found)))[:_MAX_QUOTED]


def message_of(line: str) -> str:
    """An error's line from its exception's name, without what a test runner or a log has put before it."""
    words = line.split()
    start = next((index for index, word in enumerate(words) if _is_exception(word)), 0)
    return " ".join(words[start:])


def is_viewer(words: list[str]) -> bool:
    """Whether a simple command only shows or moves files, so that an error in its output is a mention."""
    if subcommands := _VIEWING_SUBCOMMANDS.get(words[0]):
        for previous, word in zip(words, words[1:], strict=False):  # noqa: RUF007 - itertools is not loaded
            if not word.startswith("-") and previous not in ("-C", "-c"):
                return word in subcommands and not (
                    words[0] == "gh" and _CHANGING_GH_COMMANDS & {*words[2:3]}
                )
    return f" {words[0].lower()} " in _VIEWERS


def _without_history(lines: list[str]) -> list[str]:
    """The lines that belong to no diff or commit message. Another command's output may be indented too."""
    kept, is_inside = [], False
    for line in lines:
        is_inside = line.startswith(("+", "-", "@@", "Date: ")) or (is_inside and line[:1] in " \\")
        if not is_inside:
            kept.append(line)
    return kept


def _is_commit_subject(line: str) -> bool:
    """Such as `1a2b3c4 Fix it` from `git log --oneline`, or `[main 1a2b3c4] Fix it` from `git commit`."""
    name = line.partition("] ")[0].rpartition(" ")[2] if line.startswith("[") else line.partition(" ")[0]
    return len(name) >= _MIN_COMMIT_DIGITS and not name.strip(_DIGITS + "abcdef")


def _plain(text: str) -> str:
    """The start and the end of the text, without terminal escapes, box sides and what a wrong encoding leaves."""
    if len(text) > _START_CHARACTERS + _END_CHARACTERS + 1:
        text = f"{text[:_START_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"
    if not text.isascii():
        text = text.encode(errors="ignore").decode().replace("\ufeff", "").replace("\ufffd", "")
        text = text.replace("\u2502", " ").replace("\u2503", " ")
    first, *escaped = text.replace("\0", "").split("\x1b")
    return first + "".join(map(_after_escape, escaped))


def _after_escape(text: str) -> str:
    if text.startswith("["):
        return text[1:].lstrip("0123456789;:?")[1:]
    if text.startswith("]"):
        return text.partition("\a")[2]
    return text[2:] if text.startswith("(") else text[1:]


def _stable_word(word: str, previous: str) -> str:
    """The word, or nothing if it is a path, an address or a line number. Of an address, a service's port is kept."""
    core = word.strip(_QUOTES + "()[]{}<>,;:").rstrip(_QUOTES + _PUNCTUATION)
    if not core:
        return word
    if core == "|":
        # PowerShell puts it before each line of a wrapped message.
        return ""
    previous = previous.strip(_PUNCTUATION).lower()
    if not core.strip(_DIGITS + ":,"):
        is_position = previous in ("line", "column", "col", "position", "pid", "sh") or ":" in core
        return "" if is_position else word
    if (core[:2] == "0x" and len(core) > 6) or "+0x" in core:
        return ""
    host, _, port = core.rpartition(":") if ":" in core else (core, "", "")
    if (
        host == "localhost"
        or host.strip("]") == "1"
        or (host.count(".") == 3 and not host.strip(_DIGITS + "."))
    ):
        return f":{port}" if port.isdecimal() and len(port) < 6 and int(port) < _MIN_EPHEMERAL_PORT else ""
    name = core.rstrip(_DIGITS).rstrip(":,")
    name = name.rstrip(_DIGITS) if name.rstrip(_DIGITS).endswith((":", "(", "[")) else name
    has_position = core[-1] in _DIGITS and core[len(name.rstrip(":([")) :][:1] in (":", "(", "[")
    if has_position and ("." in name or word.endswith(":")):
        return ""
    return "" if _is_path(core) or (previous == "file" and "." in core) else word


def _is_path(word: str) -> bool:
    """Names with a slash, such as `origin/main`, a package, a header or a URL, say which error it is."""
    if word.startswith("file://") or word[1:3] in (":\\", ":/"):
        return True
    if "://" in word or word.startswith(("@", "\\x", "\\u")):
        return False
    first, *rest = word.replace("\\", "/").split("/")
    if not rest:
        return False
    if first in ("", ".", "..", "~") or first.endswith(("=", "(", "'", '"')):
        return True
    if "." in first[1:] or rest[-1].endswith((".h", ".hpp")):
        return False
    return len(rest) > 1 or "." in rest[-1] or not rest[-1]


_PHRASE, _LABEL, _LABEL_AND_PHRASE, _EXCEPTION = range(1, 5)


def _ranked_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are errors, each with its rank. Only the phrases that the text has are looked for in each."""
    phrases = tuple(filter(text.lower().__contains__, _PHRASES))
    return [(rank, line) for line in text.splitlines() if (rank := _rank(line, phrases))]


def _rank(line: str, phrases: tuple[str, ...] = _PHRASES) -> int:
    """How surely the line names the cause of a failure. Zero if it is no error."""
    line = line[:_MAX_LINE_CHARACTERS]
    lower = line.lower()
    has_phrase = any(map(lower.__contains__, phrases))
    if not (
        has_phrase or "err" in lower or "exception" in lower or lower.startswith(("fatal", "panic", "e: "))
    ):
        return 0
    words = line.split()
    if (
        _is_source(line)
        or "warn" in words[0].lower()
        or "warning:" in lower
        or words[0] in ("hint:", "note:")
    ):
        return 0
    if any(map(lower.__contains__, _SUMMARIES)):
        return 0
    if any(map(_is_exception, words[:-1][:6])):
        return _EXCEPTION
    if any(map(_is_label, words[:-1][:4], ["", *words])):
        return _LABEL_AND_PHRASE if has_phrase else _LABEL
    return _PHRASE if has_phrase else 0


def _is_exception(word: str) -> bool:
    name = word.removesuffix(":")
    is_named = name.endswith(("Error", "Exception")) or ".exceptions." in name or ".errors." in name
    return is_named and name != word and name != "Error" and name.replace(".", "_").isidentifier()


def _is_label(word: str, previous: str) -> bool:
    """Such as `error:`, `error[E0432]:`, `[ERROR]`, `npm ERR!` or the `error` of `a.ts(1,2): error TS2307:`."""
    name = word.strip("[]:").partition("[")[0]
    if name.lower() not in _LABELS:
        return word.startswith(("ERR_", "[ERR_"))
    if len(name) == 1:
        return word == "E:" and not previous
    is_first = not previous or previous.endswith((":", "]")) or previous in ("npm", "fatal", "-")
    return is_first and (name != word or not name.istitle())


def _is_source(line: str) -> bool:
    """Whether the line is code that mentions an error, as in a traceback."""
    text = line.lstrip()
    # Docker numbers the lines of a build, and Gradle marks the cause of a failure.
    is_build_output = text[1:2].isdigit() or (text.startswith("> ") and text[2:3].isupper())
    if text.startswith(_SOURCE_MARKS) and not is_build_output:
        return True
    if 'Error("' not in text and "Error('" not in text:
        return False
    # A reported error may quote its cause, as in `ConnectionError: ... (Caused by SSLError("..."))`.
    return not any(_is_exception(word) or word.lower() in ("error:", "warning:") for word in text.split()[:6])


def _is_reported_by(line: str, programs: tuple[str, ...], failed: bool) -> bool:
    """Whether the line is an error of one of these programs, rather than text that it shows."""
    speaker, colon, _ = line.partition(":")
    if speaker in ("fatal", "error"):
        return "git" in programs and (failed or speaker == "fatal")
    return bool(colon) and speaker.rpartition("/")[2] in programs and (failed or _rank(line) > 0)


def _unquoted_error(line: str) -> list[str]:
    """An error that is pasted on a line of its own, or that runs from an exception's name to the end of a clause."""
    # Each label and exception has one of these. Few lines of a note do, and ranking them all would slow indexing.
    if not any(map(line.lower().__contains__, _LABEL_PARTS)) or _rank(message := message_of(line)) < _LABEL:
        return []
    for ending in (". ", "; ", ", ", " - ", " \u2014 ", " when ", " because ", " means ", " unless ", " if "):
        message = message.partition(ending)[0]
    return [message.rstrip(".")]


def _is_distinctive(error: str) -> bool:
    words = [word.strip(_PUNCTUATION) for word in normalize(error).split()]
    rare = [
        word
        for word in words
        if len(word) > 2 and f" {word} " not in _COMMON_WORDS and not word.endswith(("error", "exception"))
    ]
    return len(words) >= _MIN_QUOTED_WORDS and bool(rare) and len(error) <= _MAX_LINE_CHARACTERS
