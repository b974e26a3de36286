import pytest

from gitjournal.records.manifest import Member
from gitjournal.records.people import People, Person


@pytest.mark.parametrize("name", ["bob", "@Bob", "Bob Smith", "bob.smith", "bsmith", "bsmith@example.com"])
def test_a_person_answers_to_their_spellings(name):
    assert Person(["Bob Smith", "bsmith@example.com"], People([])).is_called(name)


@pytest.mark.parametrize("name", ["bobby", "Bob Jones", "smith", "alice"])
def test_a_person_does_not_answer_to_other_names(name):
    assert not Person(["Bob Smith", "bsmith@example.com"], People([])).is_called(name)


def test_a_member_is_called_only_by_their_own_aliases():
    members = [
        Member("Bob Smith", login="rs-dev", aliases=("robert",)),
        Member("Bob Jones", aliases=("bob",)),
    ]
    smith = Person(["Bob Smith"], People(members))
    assert [smith.is_called(name) for name in ("@rs-dev", "Robert", "bob")] == [True, True, False]


def known(*names):
    return People([], lambda: names)


def test_two_people_whose_names_overlap_stay_two():
    people = known("Bob", "Bob Smith")
    bob, smith = Person(["Bob", "b@example.com"], people), Person(["Bob Smith", "bob@example.com"], people)
    names = ("bob", "Bob Smith", "bob@example.com")
    assert [bob.is_called(name) for name in names] == [True, False, False]
    assert [smith.is_called(name) for name in names] == [False, True, True]


def test_a_first_name_means_someone_only_while_it_fits_nobody_else():
    assert Person(["Bob Smith"], known("Bob Smith", "Alice")).is_called("bob")
    assert Person(["bob"], known("Bob Smith", "Alice")).is_called("Bob Smith")
    two = known("Bob Smith", "Bob Jones")
    assert not Person(["Bob Smith"], two).is_called("bob")
    assert not Person(["bob"], two).is_called("Bob Smith")
    assert two.meant_by("bob") == ["Bob Smith", "Bob Jones"]


def test_a_known_bob_is_not_taken_for_a_bob_smith_who_has_yet_to_write():
    assert not Person(["Bob"], known("Bob")).is_called("Bob Smith")


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [("alcie", "Alice"), ("smith", "Bob Smith"), ("bbo", "Bob Smith"), ("王小名", "王小明"), ("zed", None)],
)
def test_the_nearest_name_is_found(typed, nearest):
    assert known("Alice", "Bob Smith", "王小明").nearest(typed) == nearest
