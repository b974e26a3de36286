import shutil

import pytest

from gitjournal.search.model_download import ModelCache
from gitjournal.search.model_loader import ModelLoader
from gitjournal.search.prompt_text import essential_text

POOL = "Keep the connection pool at twenty: a larger pool exhausts the replica's memory."
PIP = "Install with pip from the lock file, since the latest version of the Python client breaks the import."
UTC = "All timestamps are stored in UTC."
NOTES = [POOL, PIP, UTC, "Refunds are made by hand.", "Vouchers never stack with a sale."]
TEMPLATE = """
<!-- Please search the existing issues first. -->
### Actual outcome
Traceback (most recent call last):
  File "/usr/lib/python3.11/site-packages/pip/client.py", line 12, in connection
    at org.example.Pool.connect(Pool.java:40)
**Environment**
- OS: Ubuntu
- Python version: 3.11.2
pip 23.1
- [x] I use the latest version
"""
FOREIGN_ISSUE = f"""Legend overlaps the colour bar in polar plots
When I import the library and draw a polar plot with a legend, the legend covers the colour bar.
It worked before I ran pip install for the latest version. Tight layout makes no difference.
{TEMPLATE}"""


@pytest.fixture(scope="session")
def with_transformer(model_folder, transformer_folder, tmp_path_factory):
    cache = tmp_path_factory.mktemp("models")
    shutil.copytree(transformer_folder, cache / transformer_folder.name)
    loader = ModelLoader(str(model_folder), cache)
    assert loader.wait(None) and loader.load_transformer()
    return loader


@pytest.fixture(params=["with_transformer", "model_off"])
def index(request, source, open_index):
    source.add_all(NOTES)
    return open_index(request.getfixturevalue(request.param))


def given(index, prompt):
    return [hit.number for hit in index.recall(prompt, limit=3, for_hook=True)[0]]


@pytest.mark.parametrize("pasted", ["", TEMPLATE])
def test_a_prompt_gets_the_note_on_its_subject_and_no_other(index, pasted):
    assert given(index, f"should we raise the connection pool size{pasted}") == [1]


def test_a_long_issue_that_shares_common_words_gets_nothing(index):
    assert given(index, FOREIGN_ISSUE) == []


@pytest.mark.parametrize("prompt", ["", " \n", "thanks, go on", "<!-- -->", "\ud800 zebra"])
def test_a_prompt_with_no_known_subject_gets_nothing(index, prompt):
    assert given(index, prompt) == []


@pytest.mark.parametrize(
    "prompt", ["commit and push", "bump the version", "update the README", "fix CI", "add a changelog entry"]
)
def test_a_chore_gets_nothing_though_one_note_is_closer_than_the_rest(
    source, open_index, with_transformer, prompt
):
    source.add_all([POOL, *NOTES[2:], "Never edit a migration that has shipped; add a new one."])
    assert given(open_index(with_transformer), prompt) == []


@pytest.mark.parametrize(
    "prompt",
    [
        "Bitte die Tests starten",
        "Bitte niemals die Farbe ändern, das muss so sein",
        "Bitte eine Datei löschen",
        "READMEの更新を行ってください",
        "レビューを行ってください",
    ],
)
def test_grammar_politeness_and_everyday_verbs_are_no_match_in_other_languages(index, source, prompt):
    source.add("Die Rechnungsnummern müssen lückenlos sein, bitte niemals eine Rechnung löschen.")
    source.add("在庫の更新は必ずトランザクションの中で行ってください。")
    assert given(index, prompt) == []


def test_a_weak_match_does_not_follow_a_strong_one(index, source):
    source.add("The office wifi drops its connection at noon, when the microwave in the kitchen is running.")
    assert given(index, "should we raise the connection pool size for the replica") == [1]


def test_a_long_note_is_found_by_a_passage_in_its_middle(index, source):
    filler = "We talked about hiring, the offsite and the roadmap for spring. " * 30
    number = source.add(f"Meeting notes. {filler}Webhook signatures expire after five minutes. {filler}")
    assert given(index, "when do webhook signatures expire") == [number]


def test_a_prompt_in_another_language_is_judged_by_its_words(index, source):
    number = source.add("Die Rechnungen werden nachts erzeugt, weil der Drucker tagsüber belegt ist.")
    assert given(index, "Wann werden die Rechnungen erzeugt?") == [number]
    assert given(index, "Warum ist die Katze nicht auf dem Sofa?") == []


def test_the_transformer_finds_a_note_that_shares_no_word(source, open_index, with_transformer):
    source.add_all(NOTES)
    assert given(open_index(with_transformer), "which timezone do the dates have?") == [3]


def test_templates_versions_and_stack_frames_are_dropped_but_the_error_stays():
    assert essential_text(f"Pillow 9.1\n{TEMPLATE}KeyError: 'mode'") == "Pillow 9.1\nKeyError: 'mode'"


def test_a_model_that_is_off_loads_no_transformer(transformer_folder):
    assert ModelLoader("off", transformer_folder.parent).load_transformer() is None


def test_a_model_folder_causes_no_download(model_folder, tmp_path):
    loader = ModelLoader(str(model_folder), tmp_path)
    assert loader.wait(None)
    assert loader.load_transformer() is None


def test_a_damaged_transformer_is_replaced(transformer_folder, tmp_path):
    copy = shutil.copytree(transformer_folder, tmp_path / transformer_folder.name)
    next(copy.rglob("*.onnx")).write_bytes(b"cut off")
    assert ModelCache(tmp_path).load_transformer(may_download=True).vector("pool").shape == (384,)
