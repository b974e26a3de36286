"""Seals every test from the user's home folder, git configuration and gitjournal settings."""

import os
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.odd_git import make_odd
from tests.patient import sitecustomize
from tests.rounds import rounds

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=rounds(40, 100)
)
settings.load_profile("seeded")
# Hypothesis would parse all our modules for constants to try. That takes seconds, and makes the examples
# depend on which tests were collected.
providers.is_local_module_file = lambda path: False

pytest_plugins = ["tests.machine", "tests.model_fixture"]
pytest.register_assert_rewrite("tests.harness", "tests.durability.story")

# Kept between runs so that the model is downloaded once. The hub's client reads this on import.
os.environ["HF_HOME"] = str(Path(__file__).parent.parent / ".cache" / "huggingface")
# The tests start hundreds of processes, and each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The tests already use every core, and idle NumPy threads spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# A worker inherits the variable, and must leave it as it is.
if (patient := str(Path(sitecustomize.__file__).parent)) not in os.environ.get("PYTHONPATH", ""):
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [patient, os.environ.get("PYTHONPATH")]))

USER_PREFIXES = ("GIT_", "GITJOURNAL_", "GITHUB_", "TEAM_", "XDG_", "SSH_")
USER_NAMES = {"DB_PATH", "FLAG_VOCABULARY", "ALLOWED_IO_ROOTS", "EMAIL", "EDITOR", "VISUAL", "FORCE_COLOR"}


def seal(monkeypatch, home):
    for name in list(os.environ):
        if name.startswith(USER_PREFIXES) or name in USER_NAMES:
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GITJOURNAL_HOME", str(home / "gitjournal"))
    monkeypatch.setenv("GITJOURNAL_BACKGROUND", "off")
    monkeypatch.chdir(home)
    if os.environ.get("ODD_GIT"):
        # Beside the home folder, which some tests expect to stay empty.
        make_odd(monkeypatch, home.parent / "odd-git")
    return home


def pytest_runtest_setup():
    """Starts no test in the last minute of a day, local or UTC, since many take the date more than once."""
    while any((now.tm_hour, now.tm_min) == (23, 59) for now in (time.localtime(), time.gmtime())):
        time.sleep(1)


@pytest.fixture(autouse=True)
def sealed(tmp_path_factory, monkeypatch):
    # Not `mktemp`, which lists the thousands of earlier folders to find the next number.
    return seal(monkeypatch, Path(tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp())))


@pytest.fixture(scope="session")
def make_joined_team(tmp_path_factory):
    """Makes a team that Alice and Bob have joined, for tests to copy. A copy costs far less than a join."""
    from tests.harness import Team

    def make(prepare=lambda team: None):
        with pytest.MonkeyPatch.context() as monkeypatch:
            seal(monkeypatch, tmp_path_factory.mktemp("home"))
            with Team(tmp_path_factory.mktemp("first-team").resolve()) as team:
                prepare(team)
                team.join("Alice"), team.join("Bob")
        return team

    return make


@pytest.fixture(scope="session")
def first_team(make_joined_team):
    return make_joined_team()


@pytest.fixture
def team(tmp_path):
    from tests.harness import Team

    with Team(tmp_path.resolve()) as team:
        yield team


@pytest.fixture
def alice(team, first_team):
    return team.copy("Alice", first_team)


@pytest.fixture
def bob(team, alice, first_team):
    return team.copy("Bob", first_team)
