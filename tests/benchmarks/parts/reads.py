"""Searches, lists and the briefing in a warm server, and its memory.

Tools are called through the MCP SDK's client, on stdio, with the model loaded and sync off. The server runs in a
small code checkout, whose binding names the journal. Each search has a new query: the first line of a random entry,
or the two longest words of that line, which also has `related` compare every entry by meaning. FTS5 runs in this
process, so the round trip to an empty server is a floor that it does not have.
"""

from statistics import median

from tests.benchmarks import processes
from tests.benchmarks.baselines import EMPTY_SERVER, Fts5, empty_agent
from tests.benchmarks.bench import ask, wait_until_warm
from tests.benchmarks.figures import Figure, elapsed_ms, median_ms, p95

_QUERIES = 200


def _first_line(note):
    return note.subject[:200]


def _two_words(note):
    return " ".join(sorted(_first_line(note).split(), key=len)[-2:])


def measure(bench):
    with empty_agent() as empty:
        round_trip = (EMPTY_SERVER, median_ms(ask, empty, "nothing"))
        least_memory = [processes.peak_megabytes(process) for process in processes.servers()]
    fts5 = Fts5(bench.notes)
    with bench.agent_in_bound_checkout() as server:
        wait_until_warm(server)
        for name, tool, make_query, factor in (
            ("`team_search`", "team_search", _first_line, 1.1),
            ("`team_search` for two words", "team_search", _two_words, 1.1),
            ("`team_semantic_search`", "team_semantic_search", _first_line, 1.5),
        ):
            queries = [make_query(bench.next_note()) for _ in range(_QUERIES)]
            ours = [elapsed_ms(ask, server, tool, query=query) for query in queries]
            theirs = [elapsed_ms(fts5.search, query) for query in queries]
            yield Figure(name, median(ours), "ms", ("FTS5", median(theirs)), factor * median(theirs))
            yield Figure(f"{name}, p95", p95(ours), "ms", ("FTS5", p95(theirs)), bench.target(40))
        queries = [_first_line(bench.next_note()) for _ in range(_QUERIES)]
        # In turns, and each goes first for half of the queries, since the second finds the words cached.
        times = {"team_recall": [], "team_search": []}
        for number, query in enumerate(queries):
            for tool in sorted(times, reverse=number % 2):
                times[tool].append(elapsed_ms(ask, server, tool, query=query))
        recall, search = map(median, times.values())
        yield Figure("`team_recall`", recall, "ms", ("`team_search`", search), 1.5 * search)
        for tool in ("team_get_recent", "team_list_flags", "get_briefing"):
            yield Figure(f"`{tool}`", median_ms(ask, server, tool), "ms", round_trip, bench.target(5, 10))
        for process, least in zip(processes.servers(), least_memory, strict=True):
            peak = processes.peak_megabytes(process)
            yield Figure("peak memory", peak, "MB", (EMPTY_SERVER, least), bench.target(300, 1000))
