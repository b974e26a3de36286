import pytest

from gitjournal.git.cloning import new_clone
from tests.harness import git


@pytest.mark.parametrize("url", ["C:\\new\\team.git", ' /srv/"a" b;c#d ', "/srv/équipe\t1", "/srv/a\nb"])
def test_git_reads_a_new_clones_settings_as_given(tmp_path, url):
    with new_clone(tmp_path / "clone", "v1.0/a#b;c", url) as repository:
        assert repository.setting("remote.origin.url") == url
    listed = git(tmp_path / "clone", "config", "--local", "-z", "--list").split("\0")
    assert f"remote.origin.url\n{url}" in listed
    assert "branch.v1.0/a#b;c.merge\nrefs/heads/v1.0/a#b;c" in listed
