"""The console's pages over HTTP, each after a write, in a journal with links, to-dos and a conflict."""

import os
from dataclasses import replace
from statistics import median

from gitjournal.records.record import Link
from gitjournal.records.vocabulary import STATUSES, UNFINISHED
from tests.benchmarks import journals
from tests.benchmarks.bench import PATIENCE_SECONDS
from tests.benchmarks.figures import Figure, elapsed_ms, median_ms
from tests.harness import eventually
from tests.web.console import console

_ROUNDS = 9
_TODO_EVERY = 50


def measure(bench):
    records = journals.team_records(bench.notes)
    records[1:] = [_busier(records, position) for position in range(1, len(records))]
    records[0] = replace(records[0], conflicts={"content": (records[0].content, "Another version")})
    todos = iter([record.id for record in records if record.status in UNFINISHED])
    member = bench.member("Viewer", bench.remote_of(records, "viewed"))
    env = {"GITJOURNAL_SYNC": "off", "GITJOURNAL_MODEL": os.environ["GITJOURNAL_MODEL"]}
    with console("--team", member.path, env=env) as site:

        def load(path, **query):
            reply = site.get(path, **query)
            assert reply.status == 200, reply.text
            return reply

        def is_warm():
            text = load("/", q="warm").text
            return "by keywords only" not in text and "still being built" not in text

        pages = {
            "timeline": lambda: load("/"),
            "search": lambda: load("/", q=bench.next_note().subject[:200]),
            "the most linked entry": lambda: load(f"/entries/{records[0].id}"),
            **{
                name: lambda name=name: load(f"/{name}")
                for name in ("new", "inbox", "board", "conflicts", "graph", "activity", "tidy")
            },
        }
        eventually(is_warm, PATIENCE_SECONDS)
        static = ("a static file", median_ms(load, "/static/console.css"))
        times = {name: [] for name in pages}
        for _ in range(_ROUNDS):
            for name, page in pages.items():
                # A write empties what the catalog remembers, so this is the slow case.
                if todo := next(todos, None):
                    revision = site.get(f"/entries/{todo}").field("revision")
                    assert site.post(f"/entries/{todo}", revision=revision).status == 303
                times[name].append(elapsed_ms(page))
        for name, taken in times.items():
            yield Figure(
                f"web page: {name}",
                median(taken),
                "ms",
                static,
                bench.target(1000 if name == "tidy" else 100),
            )


def _busier(records, position):
    """Every other entry links to a recent one, and each to-do to the very first."""
    record = records[position]
    if position % _TODO_EVERY == 1 and not record.flag_type:
        status = STATUSES[position // _TODO_EVERY % len(STATUSES)]
        return replace(record, entry_type="todo", status=status, links=(Link(records[0].id),))
    return replace(record, links=(Link(records[position // 8 * 8 - 1].id),)) if position % 2 == 0 else record
