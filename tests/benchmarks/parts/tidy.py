"""Tidy: its speed, and the precision and recall of its duplicates.

The command runs in a new process, with no server. Growth compares the search for duplicates, which is most of the
work, on all texts and on a tenth of them, in CPU time.

Each labelled row has a note, a paraphrase and a near miss, and all rows of a set form one journal. A group is true if
it holds just a note and its paraphrase. In `bugs`, a group is true if triagers linked two of its reports. Only the
links of that set's queries are known, so its precision is a lower bound.

The rows are model-written and model-labelled, and their paraphrases keep most words.
"""

import os
import time
from itertools import combinations
from pathlib import Path

import yaml

from gitjournal.search.duplicates import compare_texts
from tests.benchmarks import corpus
from tests.benchmarks.figures import Figure, median_ms

_ROUNDS = 5
_LABELLED = Path(__file__).parents[1] / "labelled" / "duplicates.yaml"


def measure(bench):
    member = bench.member()
    before = sum(os.times()[2:4])
    seconds = median_ms(member.run, "tidy", rounds=_ROUNDS) / 1000
    cpu = ("CPU time", (sum(os.times()[2:4]) - before) / _ROUNDS)
    yield Figure("`gitjournal tidy`", seconds, "s", cpu, at_most=bench.target(3, 45))
    texts = [note.text for note in bench.notes]
    tenth = _cpu_seconds(texts[: len(texts) // 10])
    yield Figure("finding duplicates, CPU time", _cpu_seconds(texts), "s", ("a tenth of the texts", tenth))
    for name, rows in yaml.safe_load(_LABELLED.read_text("utf-8")).items():
        texts = [text for row in rows for text in row]
        true = {frozenset((at, at + 1)) for at in range(0, len(texts), 3)}
        groups = compare_texts(texts, [None] * len(texts)).duplicates
        right = sum(frozenset(group) in true for group in groups)
        label = f"duplicates, {name.replace('_', ' ')}"
        yield Figure(f"{label}: true groups, of {len(groups)}", 100 * right / len(groups), "%", at_least=90)
        yield Figure(f"{label}: paraphrases found, of {len(true)}", 100 * right / len(true), "%")
    if bench.data:
        yield from _bug_reports(bench.data / "bugs")


def _cpu_seconds(texts):
    started = time.process_time()
    compare_texts(texts, [None] * len(texts))
    return time.process_time() - started


def _bug_reports(folder):
    notes = corpus.read_notes(folder / "corpus.jsonl.gz")
    questions = corpus.read_questions(folder / "queries.jsonl.gz")
    true = {frozenset((own, other)) for one in questions for own in one.exclude for other in one.relevant}
    groups = compare_texts([note.text for note in notes], [note.group for note in notes]).duplicates
    pairs = [{frozenset((notes[a].id, notes[b].id)) for a, b in combinations(group, 2)} for group in groups]
    linked = sum(not true.isdisjoint(one) for one in pairs)
    found = len(true & set().union(*pairs))
    yield Figure(
        f"duplicates, bugs: groups known to be linked, of {len(groups)}", 100 * linked / len(groups), "%"
    )
    yield Figure(f"duplicates, bugs: linked pairs found, of {len(true)}", 100 * found / len(true), "%")
