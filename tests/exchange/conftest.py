from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.catalog.filters import Filter
from gitjournal.journal.settings import Settings
from gitjournal.registry.tools import OPERATIONS
from tests.conftest import seal
from tests.exchange.samples import files_in
from tests.harness import copy_tree, git


class Desk:
    """One user with a team journal, a personal one and a project, all in this process."""

    def __init__(self, folder, stack):
        self.path, self.project, self._stack = folder / "team", folder / "project", stack
        self.project.mkdir(parents=True)
        self.settings = Settings(
            home=folder / "home",
            folder=self.project,
            team=self.path,
            creates_team=True,
            author="Ida",
            model="off",
            sync=False,
        )
        self.use()

    def use(self, **changes):
        self.context = self._stack.enter_context(closing(CallContext(replace(self.settings, **changes))))

    def call(self, operation, /, personal=False, **arguments):
        return perform(Call(self.context, personal=personal), OPERATIONS[operation], arguments)

    def bring(self, source, **options):
        return self.call("import_path", source=str(source), **options)

    def export(self, output, **options):
        self.call("export_path", output=str(output), **options)
        return output

    def entries(self, personal=False):
        """Oldest first."""
        call = Call(self.context, personal=personal)
        return call.entries.select(Filter())[::-1]

    def contents(self, personal=False):
        return sorted(entry.record.content for entry in self.entries(personal))

    def files(self):
        return files_in(self.path, "[0-9]*.yaml")

    def git(self, *arguments):
        return git(self.path, "-c", "user.name=Ida", "-c", "user.email=ida@example.com", *arguments)


@pytest.fixture
def new_desk(tmp_path):
    with ExitStack() as stack:
        yield lambda name: Desk(tmp_path.resolve() / name, stack)


@pytest.fixture(scope="session")
def empty_journal(tmp_path_factory):
    """A copy costs far less than starting a journal."""
    with pytest.MonkeyPatch.context() as monkeypatch, ExitStack() as stack:
        desk = Desk(seal(monkeypatch, tmp_path_factory.mktemp("home")).resolve(), stack)
        desk.entries()
    return desk.path


@pytest.fixture
def desk(new_desk, empty_journal):
    desk = new_desk("ida")
    copy_tree(empty_journal, desk.path)
    return desk
