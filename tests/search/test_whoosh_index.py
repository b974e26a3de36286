import subprocess
import sys

import pytest

from gitjournal.search.segments import no_pause
from gitjournal.search.whoosh_index import WhooshIndex, write_index
from tests.search.sources import found, notes

# Compiling Whoosh gives warnings, so the tests import it only once these filters apply.
pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")


@pytest.mark.parametrize("query", ["deploy", "note", "deploy OR report", "walrus"])
def test_stock_whoosh_finds_the_same_documents_in_a_saved_segment(
    source, folder, open_index, model_off, query
):
    from whoosh.index import open_dir
    from whoosh.qparser import QueryParser

    added = source.add_all(notes(256))
    open_index(model_off).update()
    (segment,) = folder.glob("*-words*")
    stock = open_dir(segment)
    with stock.searcher() as searcher:
        hits = searcher.search(QueryParser("text", stock.schema).parse(query), limit=None)
        stock_numbers = sorted(added[hit.docnum] for hit in hits)
    assert stock_numbers == sorted(found(open_index(model_off), query))
    assert bool(stock_numbers) == (query != "walrus")


def test_an_index_gives_each_terms_count_in_each_document():
    terms = {
        "once": ([0, 3], [1, 1]),
        "equal": ([0, 2], [2, 2]),
        "mixed": ([2, 3], [1, 3]),
        "\u6d77": ([2], [1]),
    }
    index = WhooshIndex(write_index(terms, 4, no_pause))
    assert {term: tuple(map(list, index.get(term))) for term in terms} == terms


@pytest.mark.parametrize(("terms", "count"), [({}, 0), ({}, 2), ({"other": ([0], [1])}, 1)])
def test_an_unknown_term_has_no_postings(terms, count):
    assert WhooshIndex(write_index(terms, count, no_pause)).get("walrus") is None


def test_a_long_commit_pauses_for_other_threads():
    pauses = []
    write_index({f"term{number}": ([0], [1]) for number in range(500)}, 1, lambda: pauses.append(None))
    assert len(pauses) > 500


def test_compiling_whoosh_prints_no_warning(tmp_path):
    use = (
        "from gitjournal.search.whoosh_index import WhooshIndex, write_index;"
        "WhooshIndex(write_index({'a': ([0], [1])}, 1, lambda: None)).get('a')"
    )
    command = [sys.executable, "-B", "-W", "always", "-X", f"pycache_prefix={tmp_path}", "-c", use]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
