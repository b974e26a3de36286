import sys
from types import SimpleNamespace

import pytest

from tests.github.gitea import PASSWORD, gitea
from tests.github.runner import REPOSITORY, Runner
from tests.github.stand_in import stand_in
from tests.harness import bare_remote, git
from tests.loopback import give_credentials


def move_to_shop(team):
    """Puts the team's journal on the branch `journal` of acme/shop."""
    (team.folder / "acme").mkdir()
    team.remote = bare_remote(team.folder / f"{REPOSITORY}.git")
    git(team.remote, "symbolic-ref", "HEAD", "refs/heads/journal")


@pytest.fixture(scope="session")
def first_team(make_joined_team):
    return make_joined_team(move_to_shop)


@pytest.fixture
def github(team):
    move_to_shop(team)
    with stand_in(team.folder) as server:
        server.private[REPOSITORY] = True
        yield server


@pytest.fixture
def alice(team, github, first_team):
    return team.copy("Alice", first_team)


@pytest.fixture
def runner(github, alice, tmp_path):
    return Runner(github, tmp_path)


@pytest.fixture
def on_gitea(team, tmp_path):
    """A Gitea with Alice's code and her private journal, and a function that runs `mode: remember` there."""
    if sys.platform == "win32":
        pytest.skip("Gitea's settings here are for Unix.")
    server = team.enter_context(gitea(tmp_path / "gitea"))
    server.ask("alice", "POST", "/user/repos", name="shop", auto_init=True, default_branch="main")
    server.ask("alice", "POST", "/user/repos", name="memory", private=True, default_branch="main")
    scopes = ["write:repository", "write:issue", "read:user"]
    token = server.ask("alice", "POST", "/users/alice/tokens", name="ci", scopes=scopes)["sha1"]
    give_credentials(None, "alice", PASSWORD)
    journal = f"{server.url}/alice/memory.git"
    env = {"GITHUB_TOKEN": token, "GITHUB_API_URL": f"{server.url}/api/v1", "GITHUB_REPOSITORY": "alice/shop"}

    def remember(event):
        report = Runner(server, tmp_path).run(event, mode="remember", journal=journal, env=env)
        assert report.commands == []
        return report.outputs["result"]

    return SimpleNamespace(
        server=server, journal=journal, alice=team.join("Alice", journal), remember=remember
    )
