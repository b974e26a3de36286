"""Runs the manual's commands, a page at a time, in a code checkout whose team journal is a real remote."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from gitjournal.cli.main import cli
from tests.exchange.samples import memory_journal
from tests.harness import GITJOURNAL, bare_remote, git, run, sync_all

pytestmark = pytest.mark.programs

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_of(page):
    """Returns the commands of `sh` blocks, and those of `console` blocks that are not shown to fail."""
    lines = []
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        lines += block.splitlines() if kind == "sh" else re.findall(r"^\$ (.+)\n(?!error:)", block, re.M)
    commands = (shlex.split(line, comments=True) for line in lines)
    return [words for words in commands if words and words[0] in ("gitjournal", "git")]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Reader:
    """Stands in for whoever follows a page: has what it takes for granted, and fills in its placeholders."""

    def __init__(self, team, alice, bob):
        self.team, self.alice, self.bob = team, alice, bob
        self.code = team.folder / "code"
        git(team.folder, "init", "--quiet", self.code)
        for name in ("src/pay.py", "src/pool.py", "docs/a.md", "data/a.txt"):
            (self.code / name).parent.mkdir(exist_ok=True)
            (self.code / name).write_text("class Cart:\n    def total(self): ...\n" + "line\n" * 30)
        (Path.home() / ".claude").mkdir()
        memory_journal(self.code / "data/team.db", [{"id": 1, "content": "Old", "author": "Zoë"}])
        git(self.code, "config", "--global", "user.name", "Alice")
        git(self.code, "config", "--global", "user.email", "alice@example.com")

    def filled(self, word):
        alice = self.alice
        placeholders = {
            "git@github.com:acme/memory.git": lambda: self.team.remote,
            "/srv/memory.git": lambda: self.team.folder / "shared.git",
            "URL": lambda: bare_remote(self.team.folder / "new.git"),
            "BUNDLE": lambda: alice.call("team_backup")["path"],
            "agent=agent.pub": lambda: f"agent={self.bob.sign_with('agent')}",
            "NAME": self.set_aside,
            "ID": self.conflict,
        }
        if re.fullmatch(r"[1-9]\d{3}", word):
            return alice.add(f"Entry {word}")
        return placeholders.get(word, lambda: word)()

    def set_aside(self):
        name = f"{self.alice.git('rev-parse', 'HEAD')}.txt"
        for developer in (self.bob, self.alice):
            developer.commit({name: developer.name})
        sync_all(self.bob, self.alice)
        return next(
            one["name"] for one in self.alice.operate("list_set_aside")["set_aside"] if name in one["paths"]
        )

    def conflict(self):
        entry = self.alice.add("One")
        sync_all(self.alice, self.bob)
        self.alice.update(entry, content="Two"), self.bob.update(entry, content="Three")
        sync_all(self.bob, self.alice)
        return entry

    def follow(self, words):
        program, *arguments = (str(self.filled(word)) for word in words[: (*words, ">").index(">")])
        if program == "git":
            git(self.code, *arguments)
        elif arguments[0] in ("serve", "web"):
            self.start(arguments)
        else:
            run(*arguments, env={"GITJOURNAL_HOME": self.alice.home}, cwd=self.code)

    def start(self, arguments):
        variables = os.environ | {"GITJOURNAL_HOME": str(self.alice.home), "GITJOURNAL_MODEL": "off"}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(
            [*GITJOURNAL, *arguments, "--port", "0"], env=variables, cwd=self.code, **output
        ) as server:
            first_line = server.stdout.readline()
            server.terminate()
        assert "http://127.0.0.1:" in first_line


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.stem)
def test_the_commands_of_a_page_work_in_their_order(page, team, alice, bob):
    reader = Reader(team, alice, bob)
    for words in commands_of(page):
        reader.follow(words)


def test_the_python_example_works(alice, capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/agents.md").read_text("utf-8"), re.DOTALL)
    exec(example.replace('"path/to/clone"', f'{str(alice.path)!r}, model="off"'))
    assert "40 minutes" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_pages_that_the_text_names_exist(page):
    text = page.read_text("utf-8")
    for mention in re.findall(r"`gitjournal ([a-z][^`]*)`", text):
        command, words = cli, mention.split()
        while words and isinstance(command, click.Group) and words[0][0].isalpha() and words[0].islower():
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, mention
        options = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= options | {"--help"}, mention
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"
