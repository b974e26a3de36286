"""Compiles a clone's triggers from its catalog, and keeps the file that hooks read up to date."""

import marshal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitjournal.catalog.database import Catalog
from gitjournal.errors import JournalError
from gitjournal.git.repository import REVIEWED_REF, Repository
from gitjournal.journal.spaces import Spaces
from gitjournal.triggers import index
from gitjournal.triggers.index import CloneIndex, Stamp
from gitjournal.triggers.matcher import Action, Match, compile_triggers


class TriggerIndex:
    """A clone has a file only if it was joined or a hook has used it, so temporary clones leave nothing behind."""

    def __init__(self, repository: Repository, catalog: Catalog, home: Path) -> None:
        self._repository = repository
        self._catalog = catalog
        self._home = home
        self._place = str(home), str(repository.root)
        self._cached: CloneIndex | None = None

    def matches(self, action: Action) -> list[tuple[str, Match]]:
        """Each match in the catalog as it is now, with the key of its entry."""
        return self._compiled(self._cached or index.read(*self._place)).matches(action)

    @contextmanager
    def updating(self, *, create: bool = False) -> Iterator[None]:
        """Rewrites the file if need be, after the block has brought the catalog up to date."""
        # Taken first, so that a commit which arrives meanwhile leaves the file outdated.
        stamps = ref_stamps(self._repository.root, self._repository.branch_ref)
        yield
        # Hooks notice a file that is outdated, so failing to write it must not fail the call.
        with suppress(OSError, JournalError):
            stored = index.read(*self._place)
            is_wanted = stored or create or Spaces(self._home).at(self._repository.root)
            if self._repository.is_personal or not is_wanted:
                return
            current = self._compiled(stored)
            if not stored or (stored.stamps, stored.version) != (stamps, current.version):
                index.write(*self._place, CloneIndex(stamps, current.version, current.compiled, current.keys))

    def discard(self) -> None:
        self._cached = None
        index.remove(*self._place)

    def _compiled(self, stored: CloneIndex | None) -> CloneIndex:
        version = self._catalog.triggers_version()
        for known in (self._cached, stored):
            if known and known.version == version:
                self._cached = known
                return known
        rows = self._catalog.triggers()
        compiled = marshal.dumps(compile_triggers(triggers for _, triggers in rows)) if rows else b""
        keys = marshal.dumps({triggers.id: key for key, triggers in rows})
        self._cached = current = CloneIndex({}, version, compiled, keys)
        return current


def ref_stamps(root: Path, *refs: str) -> dict[str, Stamp]:
    """The stamps of the files that change when a clone's HEAD, its reviewed branch or one of `refs` moves."""
    paths = (f"{root}/.git/{name}" for name in ("HEAD", "packed-refs", REVIEWED_REF, *refs))
    return {path: index.stamp_of(path) for path in paths}
