import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from gitjournal.cli.main import cli
from gitjournal.search.model_loader import FALLBACK_MODEL
from tests.harness import GITJOURNAL, git
from tests.loopback import give_credentials, http_remote, program


@pytest.fixture(autouse=True)
def no_model_or_clients_of_this_machine(monkeypatch):
    monkeypatch.setenv("GITJOURNAL_MODEL", "off")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)


def invoke(*arguments, **env):
    return CliRunner().invoke(cli, arguments, env={name: str(value) for name, value in env.items()})


def checks(developer=None, **env):
    done = invoke("doctor", "--json", **(developer.env if developer else {}), **env)
    answer = json.loads(done.stdout)
    found = {check["name"]: check for check in answer["checks"]}
    assert done.exit_code == (not answer["healthy"]) == bool(faults(found))
    assert all(check["fix"] for check in faults(found).values())
    return found


def faults(found):
    return {name: check for name, check in found.items() if check["status"] == "fault"}


def run_suggested_commands(developer, fix):
    for name, *arguments in map(shlex.split, re.findall("`(.+?)`", fix)):
        if name == "git":
            developer.git(*arguments, check=False)
        else:
            assert invoke(*arguments, **developer.env).exit_code == 0


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_checking_a_healthy_journal_changes_nothing(team, alice, bob):
    alice.add("Unfetched")
    alice.sync()
    bob.sign_with("key")
    bob.add("Unpushed")
    bob.journal.close()
    before = files_in(team.folder)
    found = checks(bob)
    assert files_in(team.folder) == before
    passing = (
        "git, journal, identity, signing, membership, merge driver, git hooks, index, remote, push, model, "
        "background, hooks"
    )
    assert [name for name, check in found.items() if check["status"] == "ok"] == passing.split(", ")
    assert (found["index"]["detail"], found["sync"]["fix"]) == ("1 entry", "Run `gitjournal sync`.")


def test_a_missing_journal_is_reported_without_creating_it(sealed):
    assert set(faults(checks())) == {"identity", "journal"}
    assert "fix: Run `gitjournal join URL`" in invoke("doctor").stdout
    assert checks(GITJOURNAL_TEAM=sealed / "new")["journal"]["status"] == "fault"
    assert not files_in(sealed)


def test_an_invalid_setting_is_reported(sealed):
    assert "GITJOURNAL_SYNC" in faults(checks(GITJOURNAL_SYNC="maybe"))["settings"]["detail"]
    assert not files_in(sealed)


def test_a_missing_git_is_reported(tmp_path):
    assert "not installed" in faults(checks(PATH=tmp_path))["git"]["detail"]


@pytest.mark.skipif(sys.platform == "win32", reason="The old git is a shell script.")
def test_an_old_git_is_reported(tmp_path):
    (tmp_path / "git").write_text(f"#!{program('sh')}\necho git version 2.9.5\n")
    (tmp_path / "git").chmod(0o755)
    assert "too old" in faults(checks(PATH=tmp_path))["git"]["detail"]


def damage_index(developer):
    developer.journal.close()
    next(developer.path.glob(".git/gitjournal/*.sqlite")).write_bytes(b"damaged" * 100)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("merge driver", lambda developer: developer.git("config", "--unset", "merge.gitjournal.driver")),
        ("merge driver", lambda developer: developer.git("config", "gitjournal.python", shutil.which("git"))),
        ("git hooks", lambda developer: (developer.path / ".git/hooks/pre-commit").unlink()),
        ("journal", lambda developer: developer.git("switch", "--detach")),
        ("index", damage_index),
    ],
)
def test_the_suggested_fix_repairs_the_problem(alice, name, damage):
    damage(alice)
    found = faults(checks(alice))
    assert set(found) == {name}
    run_suggested_commands(alice, found[name]["fix"])
    assert not faults(checks(alice))


def test_several_problems_are_all_reported(alice):
    alice.sign_with("key")
    alice.git("config", "user.signingKey", "lost-key")
    policy = "format: 1\nmembers: [{name: Bob, role: manager}]\n"
    alice.commit({"gitjournal.yaml": policy, ".gitattributes": "", "entries/a.yaml": "["}, "--no-gpg-sign")
    alice.git("remote", "set-url", "origin", alice.path.with_name("gone.git"))
    assert invoke("sync", **alice.env).exit_code == 1
    assert set(faults(checks(alice))) == {"signing", "membership", "merge driver", "index", "remote", "sync"}


def test_credentials_are_tried_for_reading_and_for_pushing(team, alice):
    with http_remote(team.remote, {"alice": "right"}, read_only=["alice"]) as url:
        alice.git("remote", "set-url", "origin", url)
        give_credentials(alice.path, "alice", "wrong")
        assert "denied" in faults(checks(alice))["remote"]["detail"]
        give_credentials(alice.path, "alice", "right")
        assert set(faults(checks(alice))) == {"push"}


def test_the_model_is_never_downloaded(sealed):
    assert checks(GITJOURNAL_MODEL="")["model"]["status"] == "note"
    assert not files_in(sealed)


def test_a_missing_model_folder_is_reported(sealed):
    assert "does not exist" in faults(checks(GITJOURNAL_MODEL=sealed / "gone"))["model"]["detail"]


def test_a_cached_model_is_checked_without_being_changed(sealed, model_folder):
    cached = shutil.copytree(model_folder, sealed / "gitjournal/models" / model_folder.name)
    assert checks(GITJOURNAL_MODEL="")["model"]["detail"].startswith(f"{FALLBACK_MODEL}, ")
    (cached / "model.safetensors").write_bytes(b"cut")
    assert "reindex" in faults(checks(GITJOURNAL_MODEL=""))["model"]["fix"]
    assert (cached / "model.safetensors").read_bytes() == b"cut"


def test_clients_that_are_not_set_up_or_cannot_start_are_named(sealed, tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet")
    monkeypatch.chdir(tmp_path)
    for arguments in (["claude-code"], ["cursor", "--user"], ["vscode", "--user"], ["gemini", "--user"]):
        invoke("install", *arguments)
    (sealed / ".codex").mkdir()
    (sealed / ".gemini/settings.json").write_text("{")
    (sealed / ".copilot/hooks/gitjournal.json").unlink()
    found = checks(PATH=Path("nowhere"))
    assert "PATH" in faults(found)["claude-code"]["fix"]
    assert "cannot be read" in faults(found)["gemini"]["detail"]
    assert found["codex"]["fix"] == "Run `gitjournal install codex`."
    assert found["vscode"]["fix"] == "Run `gitjournal install vscode --user`."
    assert found["cursor"]["status"] == "ok"


def test_temporary_problems_are_reported_only_while_they_last(alice):
    file, lock = alice.file(alice.add("Whole")), alice.path / ".git/index.lock"
    whole = file.read_bytes()
    file.write_bytes(whole + b"a: [")
    lock.touch()
    os.utime(lock, (1e9, 1e9))
    assert set(faults(checks(alice))) == {"journal", "index"}
    lock.unlink()
    alice.run("status")
    file.write_bytes(whole)
    assert not faults(checks(alice))


def test_a_client_that_is_set_up_twice_is_noted(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet")
    monkeypatch.chdir(tmp_path)
    invoke("install", "gemini")
    invoke("install", "gemini", "--user")
    assert (
        "run twice"
        in checks(PATH=f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}")["gemini"]["detail"]
    )


def test_it_says_whether_the_transformer_is_there(sealed, model_folder, transformer_folder):
    assert checks(GITJOURNAL_MODEL=model_folder)["transformer"]["status"] == "note"
    shutil.copytree(transformer_folder, sealed / "gitjournal/models" / transformer_folder.name)
    assert checks(GITJOURNAL_MODEL=model_folder)["transformer"]["status"] == "ok"


def record_hook(sealed, kind, seconds_ago, detail):
    file = sealed / "gitjournal/hook-runs" / f"codex.prompt.{kind}"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps([time.time() - seconds_ago, detail]))


@pytest.fixture
def timed_out_hook(sealed):
    """A real hook that gives up, since its input never ends."""
    with subprocess.Popen([*GITJOURNAL, "hook", "prompt", "codex"], stdin=subprocess.PIPE) as hook:
        hook.wait()


def test_a_hook_that_ran_out_of_time_is_not_called_a_failure(timed_out_hook):
    found = checks()["hooks"]
    assert "ran out of time" in found["detail"]
    assert (found["status"], found.get("fix")) == ("note", None)


def test_a_timeout_is_not_reported_once_the_hook_has_run_again(sealed, timed_out_hook):
    record_hook(sealed, "run", -1, "spoke in 90 ms")
    assert checks()["hooks"]["status"] == "ok"
