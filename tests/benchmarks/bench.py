"""What every part is given: the texts, a remote with their journal, clones of it and warm servers."""

import os
import random
import shutil
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import cycle
from pathlib import Path

from gitjournal.records.paths import BINDING
from gitjournal.records.yaml_files import write_yaml
from gitjournal.search.model_download import ModelCache
from gitjournal.search.model_loader import FALLBACK_MODEL
from tests.benchmarks import code_histories, corpus, journals
from tests.benchmarks.figures import elapsed_ms
from tests.harness import agent, eventually, git, run
from tests.model_fixture import MODEL_CACHE

SMALL, LARGE = 10_000, 100_000
COMMITS = 40_000
PATIENCE_SECONDS = 3600
# A server scans the working tree and saves its index in its first moments.
_SETTLING_SECONDS = 2


@lru_cache
def load_model():
    """The tests' model, which is downloaded once."""
    return ModelCache(MODEL_CACHE).load(FALLBACK_MODEL)


def install_transformer():
    """Puts the gate's transformer in the home, since nothing is downloaded while the model is a folder."""
    cache = ModelCache(MODEL_CACHE)
    if cache.load_transformer(may_download=True):
        target = Path(os.environ["GITJOURNAL_HOME"], "models", cache.transformer_folder.name)
        if not target.exists():
            shutil.copytree(cache.transformer_folder, target)


def seal(folder, cache):
    """Keeps the user's settings out, such as commit signing, and lets Python keep bytecode, as installs do."""
    load_model()
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITJOURNAL_", "TEAM_", "SSH_", "PYTHONDONTWRITEBYTECODE")):
            del os.environ[name]
    (folder / "gitconfig").write_text("[user]\nname = Alice\nemail = alice@example.com\n[gc]\nauto = 0\n")
    os.environ.update(
        GIT_CONFIG_GLOBAL=str(folder / "gitconfig"),
        GIT_CONFIG_NOSYSTEM="1",
        GITJOURNAL_HOME=str(folder / "home"),
        GITJOURNAL_BACKGROUND="off",
        GITJOURNAL_MODEL=str(ModelCache(MODEL_CACHE).folder_of(FALLBACK_MODEL)),
        PYTHONPYCACHEPREFIX=str(cache / "bytecode"),
    )


@dataclass(frozen=True)
class Member:
    """One person's clone. Sync is off unless `sync="auto"` is given."""

    path: Path

    def run(self, *arguments, sync="off"):
        return run(*arguments, env=self._variables(sync), cwd=self.path.parent)

    def agent(self, sync="off", project=None, **options):
        return agent(env=self._variables(sync), cwd=project or self.path.parent, **options)

    @contextmanager
    def warm_agent(self, sync="off"):
        with self.agent(sync) as server:
            wait_until_warm(server)
            yield server

    def _variables(self, sync):
        model = os.environ["GITJOURNAL_MODEL"]
        return {"GITJOURNAL_TEAM": self.path, "GITJOURNAL_SYNC": sync, "GITJOURNAL_MODEL": model}


def ask(server, tool, **arguments):
    """A call that must succeed, since a failure is quick too."""
    result = server.ask(server.client.call_tool, tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def raise_new_flag(server, **fields):
    """A repeated flag would be answered with the open one, which every teammate already has."""
    answer = ask(server, "pass_team_flag", flag_type="blocker", message=f"Stuck at {time.time()}", **fields)
    assert not answer.get("already_open")
    return answer["entry"]


def has_whole_index(server):
    answer = ask(server, "team_search", query="warm")
    return not answer["keywords_only"] and not answer.get("partial")


def wait_until_warm(server):
    eventually(lambda: has_whole_index(server), PATIENCE_SECONDS)
    time.sleep(_SETTLING_SECONDS)


@dataclass
class Bench:
    entries: int
    data: Path | None
    folder: Path
    """Removed after the run."""
    cache: Path
    history: Path | None = None
    join_seconds: dict[str, float] = field(default_factory=dict)
    _others: dict[int, "Bench"] = field(default_factory=dict)

    def target(self, small, large=None):
        """The target for this size: `small` up to 10,000 entries, and `large` up to 100,000."""
        return small if self.entries <= SMALL else large if self.entries <= LARGE else None

    def of_size(self, entries):
        """A bench with another journal, in a folder of its own."""
        (folder := self.folder / f"of-{entries}").mkdir(exist_ok=True)
        return self._others.setdefault(entries, Bench(entries, self.data, folder, self.cache))

    @cached_property
    def notes(self):
        return corpus.scale_notes(self.data, self.entries)

    @cached_property
    def _texts(self):
        return cycle(random.Random(2).sample(self.notes, len(self.notes)))

    def next_note(self):
        """Another each time, so that no query profits from an earlier one's cache."""
        return next(self._texts)

    @cached_property
    def remote(self):
        return self.remote_of(journals.team_records(self.notes), "remote")

    @cached_property
    def code_checkout(self):
        """A clone of --history, or else of a long history that is made from the texts."""
        source = self.history or self.cache / f"code-{'given' if self.data else 'synthetic'}"
        if not source.exists():
            notes = corpus.scale_notes(self.data, COMMITS)
            code_histories.build(source, notes, code_histories.made_up_files(notes))
        git(self.folder, "clone", "--quiet", source.resolve(), "code")
        return self.folder / "code"

    def agent_in_bound_checkout(self):
        """Alice's server, in a small code checkout whose binding names the journal."""
        self.member()
        if not (project := self.folder / "bound").exists():
            git(self.folder, "init", "--quiet", project)
            (project / BINDING).write_bytes(write_yaml({"remote": str(self.remote)}))
            git(project, "add", BINDING)
            git(project, "commit", "--quiet", "--message=Name the journal")
        return agent(
            env={"GITJOURNAL_SYNC": "off", "GITJOURNAL_MODEL": os.environ["GITJOURNAL_MODEL"]}, cwd=project
        )

    def remote_of(self, records, name):
        path = self.folder / f"{name}.git"
        git(self.folder, "clone", "--quiet", "--bare", journals.built_journal(records, self.cache), path)
        return path

    def member(self, name="Alice", remote=None):
        """Joins on first use. Parts share these clones, and leave them clean and indexed."""
        member = Member(self.folder / name.lower())
        if name not in self.join_seconds:
            self.join_seconds[name] = (
                elapsed_ms(member.run, "join", remote or self.remote, member.path) / 1000
            )
            git(member.path, "config", "user.name", name)
            git(member.path, "config", "user.email", f"{name.lower()}@example.com")
        return member
