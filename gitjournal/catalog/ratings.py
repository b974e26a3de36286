"""Reads committed ratings into the catalog, and has the SQL that says which of them count."""

import sqlite3
from collections.abc import Mapping, Sequence

from gitjournal.git import history
from gitjournal.git.objects import TreeFile
from gitjournal.git.repository import Repository
from gitjournal.records.manifest import Member, try_parse_manifest
from gitjournal.records.paths import MANIFEST, id_of_path, is_rating_path
from gitjournal.records.people import name_key
from gitjournal.records.rating import MAX_NOTE_CHARACTERS, WRONG, try_parse_rating

_IS_TRUSTED = """((SELECT trusted_policy FROM meta) IS NULL
    OR EXISTS (SELECT 1 FROM vouched WHERE vouched.path = {0}.path AND vouched.blob = {0}.blob))"""
COUNTS = f"""{_IS_TRUSTED.format("ratings")} AND NOT EXISTS (
    SELECT 1 FROM ratings AS newer WHERE newer.id = ratings.id AND newer.person_key = ratings.person_key
    AND (newer.rated_at, newer.path) > (ratings.rated_at, ratings.path) AND {_IS_TRUSTED.format("newer")})"""
"""The condition that a row of `ratings` is its person's latest, of those with any required signature."""
RATED_WRONG = f"""SELECT id FROM ratings INDEXED BY wrong_ratings WHERE rating = '{WRONG}'
    AND version = (SELECT rated_version FROM entries AS rated WHERE rated.id = ratings.id) AND {COUNTS}"""
"""The ids of the entries whose present version is rated wrong."""
RATING_COLUMNS = "person, rated_at, rating, version, note"
"""In the order of the attributes of `Rating`."""


def rater_name(members: Sequence[Member], name: str, mapped_name: str, email: str) -> str:
    """The name under which a commit's author is counted: a member's, or else the one that .mailmap gives."""
    spellings = filter(None, (name, mapped_name, email))
    known = (member.name for spelling in spellings for member in members if member.is_named(spelling))
    return next(known, mapped_name)


def update_ratings(
    database: sqlite3.Connection,
    repository: Repository,
    head: str | None,
    changed: Mapping[str, TreeFile | None],
    *,
    reread_all: bool,
) -> None:
    """Reads the ratings among the changed files, or all of them. Invalid files are skipped."""
    objects = repository.objects
    files = {path: file for path, file in changed.items() if is_rating_path(path)}
    if reread_all:
        known = database.execute("SELECT path FROM ratings UNION SELECT path FROM rating_commits")
        tree = objects.tree_of(head)
        files |= {path: objects.file_at(tree, path) for (path,) in known if path not in files}
    if not files:
        return
    database.executemany("DELETE FROM ratings WHERE path = ?", zip(files))
    database.execute("UPDATE meta SET triggers_version = random()")
    query = "SELECT name, email FROM rating_commits WHERE path = ? AND blob = ?"
    found = []
    for path, file in files.items():
        if file and (rating := try_parse_rating(objects.content(file))):
            # A shallow clone lacks the commit.
            author = database.execute(query, (path, file.blob)).fetchone() or (rating.author, "")
            # Permissions are checked against the file's author, so the commit must not name someone else.
            if name_key(author[0]) == name_key(rating.author):
                found.append((path, file.blob, rating, author))
    (trusted,) = database.execute("SELECT trusted_policy FROM meta").fetchone()
    manifest = try_parse_manifest(trusted or objects.read_file(head, MANIFEST))
    people = {
        author: rater_name(manifest.members if manifest else (), author[0], mapped_name, author[1])
        for author, mapped_name in history.mapped_names(repository, {row[3] for row in found}).items()
    }
    for path, blob, rating, author in found:
        person, note = people[author], rating.note[:MAX_NOTE_CHARACTERS]
        values = (name_key(person), person, rating.timestamp, rating.rating, rating.version, note)
        database.execute(
            "INSERT INTO ratings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (path, blob, id_of_path(path), *values)
        )
