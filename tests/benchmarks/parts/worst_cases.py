"""Texts that are made to be slow, at the largest allowed size.

Each is run once, beside ordinary text of the same length in the same function. The time is the processor's,
since none of them waits for anything.
"""

import time
from contextlib import suppress
from functools import partial

from gitjournal.catalog.documents import Document
from gitjournal.codebase.citations.project import Text
from gitjournal.exchange.exporting import split_front_matter
from gitjournal.git.command import without_credentials
from gitjournal.journal.revisions import line_diff
from gitjournal.records import limits, times
from gitjournal.records.file_check import find_problem
from gitjournal.records.merge import merge_sets, merge_text
from gitjournal.records.vocabulary import closest
from gitjournal.records.yaml_files import read_yaml, write_yaml
from gitjournal.search.passages import best_passage
from gitjournal.search.query import Phrase
from gitjournal.web.history import diff_lines
from gitjournal.web.markup import markdown
from tests.benchmarks.figures import Figure

_FILE, _NOTE = limits.MAX_FILE_BYTES - 100, limits.MAX_CONTENT_CHARACTERS


def _filled(piece, size):
    return piece * (size // len(piece.encode()))


def _ordinary(size):
    return "".join(f"  Retry {number} failed, so we wait and ask again.\n" for number in range(size // 40))[
        :size
    ]


def _edited(text):
    return "\n".join(line + "!" * (number % 2) for number, line in enumerate(text.split("\n")))


def _merge(text):
    merge_text(text, _edited(text), f"{text}\nend")


def _merge_tags(text):
    tags = text.split()
    merge_sets(tags, [*tags[1:], "ours"], [*tags[::-1], "theirs"])


def _read(text):
    read_yaml(f"content: |\n  a{text}b".encode())


def _read_time(text):
    with suppress(ValueError):
        times.parse_time(f"2026-01-01 10:00{text}x")


def _find_cited(text):
    file = Text(text.encode())
    lines = (1, len(file.lines) // 2)
    assert lines in file.find_all(file.fingerprint(lines), lines)
    file.line_numbers_in(Text(_edited(text).encode()))


def _find_phrase(text):
    Phrase("a " * 998 + "b").is_in(Document(1, text, ()))


def _cases():
    cycle = "".join(f"{number}\n" for number in range(150))
    marks = "\u0316\u0301\u0f72\u0f71"
    return {
        "reading a run of spaces": (_read, " " * _FILE),
        "writing a note of digits": (lambda text: write_yaml({"a": f"{text}x"}), "1" * _NOTE),
        "reading a time that is padded": (_read_time, " " * _FILE),
        "merging a note of repeating lines": (_merge, _filled(cycle, _NOTE)),
        "merging a file of repeating lines": (_merge, _filled(cycle, _FILE)),
        "merging a file of tags": (_merge_tags, " ".join(map(str, range(_FILE // 7)))),
        "a history diff of repeating lines": (
            lambda text: line_diff(text, _edited(text)),
            _filled(cycle, _FILE),
        ),
        "the console's diff of many edits": (
            lambda text: diff_lines(text, _edited(text)),
            "".join(f"{number}{' a' * 95}\n" for number in range(_NOTE // 195)),
        ),
        "finding cited lines among equal ones": (_find_cited, _filled("0, 0, 0, 0, 0, 0, 0, 0,\n", _FILE)),
        "checking a file of secrets": (
            lambda text: find_problem("entries/a.yaml", f"content: |\n{text}".encode(), None),
            "".join(f"  AKIA{'QWERTYUP'}{number:08}\n" for number in range(_FILE // 24)),
        ),
        "a passage of combining marks": (
            lambda text: best_passage(text, "retry", 300),
            _filled(marks, _NOTE * 2),
        ),
        "a long phrase in a repeating note": (_find_phrase, _filled("a ", _NOTE)),
        "a word like no other": (partial(closest, words=["content"]), _filled(marks, _FILE)),
        "front matter that never ends": (lambda text: split_front_matter(f"---\n{text}"), "\n" * _FILE),
        "an address of colons": (lambda text: without_credentials(f"ssh://{text}"), ":" * _FILE),
        "Markdown of open brackets": (markdown, "[" * _NOTE),
        "Markdown of open images": (markdown, _filled("![", _NOTE)),
        "Markdown of open links": (markdown, _filled("[a](", _NOTE)),
        "Markdown of open emphasis": (markdown, _filled("*a _", _NOTE)),
        "Markdown of nested quotes": (markdown, _filled("> > > > a\nb\n", _NOTE)),
        "Markdown of open references": (markdown, _filled("[a\n", _NOTE)),
        "Markdown of a wide table": (markdown, "|a" * 5000 + "\n" + "|-" * 5000 + "\n" + "a\n" * 15_000),
    }


def _processor_ms(work, text):
    started = time.process_time()
    work(text)
    return 1000 * (time.process_time() - started)


def measure(bench):
    for name, (work, text) in _cases().items():
        baseline = ("ordinary text", _processor_ms(work, _ordinary(len(text))))
        yield Figure(name, _processor_ms(work, text), "ms", baseline, at_most=1000)
