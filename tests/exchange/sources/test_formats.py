import sys
from importlib import invalidate_caches

import pytest

from gitjournal.exchange import sources
from tests.exchange.samples import folder_of

MODULE = """
from gitjournal.exchange.incoming import Incoming, Source
from gitjournal.exchange.sources.formats import NoteKind, PathFormat
from gitjournal.records.paths import derived_id
from gitjournal.records.record import Record

def shouted(texts):
    items = [Incoming(text, derived_id(text), Record(content=text.upper()), []) for text in texts]
    return Source("shouts", items=items)

LINES = PathFormat(
    try_order={try_order},
    recognises=lambda path, start: start.startswith(b"[lines]"),
    read=lambda path, call: shouted(path.read_text().splitlines()[1:]),
)
SHOUTS = NoteKind(
    try_order={try_order},
    recognises=lambda note: note.text.endswith("!"),
    read=lambda notes, call: shouted(note.text for note in notes),
)
"""


@pytest.fixture
def add_module(tmp_path, monkeypatch):
    def add(try_order):
        folder = folder_of(tmp_path / "formats", {"shouts.py": MODULE.format(try_order=try_order)})
        monkeypatch.setattr(sources, "__path__", [*sources.__path__, str(folder)])
        invalidate_caches()

    yield add
    sys.modules.pop(f"{sources.__name__}.shouts", None)
    vars(sources).pop("shouts", None)


def test_one_new_file_adds_a_format_that_is_asked_before_those_of_higher_try_order(
    desk, tmp_path, add_module
):
    add_module(75)
    desk.bring(folder_of(tmp_path / "in", {"list.json": "[lines]\none\ntwo\n"}) / "list.json")
    assert desk.contents() == ["ONE", "TWO"]


@pytest.mark.parametrize("try_order", [-1, 1000])
def test_a_private_note_stays_private_wherever_a_new_kind_of_note_stands(
    desk, tmp_path, add_module, try_order
):
    add_module(try_order)
    files = {"a.md": "loud!", "b.md": "Plain.", "2026-03-05/10-00-00-000001.md": "A worry."}
    desk.bring(folder_of(tmp_path / "in", files))
    assert desk.contents() == ["LOUD!", "Plain."]


def test_two_formats_cannot_share_a_try_order(desk, tmp_path, add_module):
    add_module(30)
    with pytest.raises(ValueError, match="30 is taken"):
        desk.bring(folder_of(tmp_path / "in", {"a.md": "Plain."}))
