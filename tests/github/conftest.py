import pytest

from tests.github.runner import REPOSITORY, Runner
from tests.github.stand_in import stand_in
from tests.harness import bare_remote, git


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
