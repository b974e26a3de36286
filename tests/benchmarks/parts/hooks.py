"""The hooks and `gitjournal search` as whole processes, beside a running server and with none.

The checkout has the long history of `history-speed`, and 200 entries cite its busiest files. The prompts are
real ones if there is --data. Each round starts a new session, in which the agent reads a file and then edits it.
The processes take turns with the baseline.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import time
from collections import Counter
from itertools import count, cycle
from statistics import median

from tests.benchmarks import real_prompts
from tests.benchmarks.bench import PATIENCE_SECONDS, ask, has_whole_index, install_transformer
from tests.benchmarks.figures import Figure, p95
from tests.harness import eventually, git

_ROUNDS, _ROUNDS_ALONE, _CITED_FILES = 40, 12, 200
_TARGETS = {"a prompt's hook": 2, "a read's hook": 3, "an edit's hook": 3}
_BASELINE = '`python -c "import json"`'


def measure(bench):
    install_transformer()
    root, member = bench.code_checkout, bench.member("Hooks")
    busy = Counter(git(root, "log", "-2000", "--format=", "--name-only").split()).most_common(
        3 * _CITED_FILES
    )
    files = [name for name, _ in busy if (root / name).is_file()][:_CITED_FILES]
    hooks = _Hooks(bench, root, member, files)
    with member.agent(project=root) as server:
        for name in files:
            ask(server, "team_create_entry", content=bench.next_note().text, cites=[name])
        eventually(
            lambda: has_whole_index(server) and not ask(server, "team_recall", query="warm").get("partial"),
            PATIENCE_SECONDS,
        )
        python, *results = _timed([*hooks.kinds.values(), hooks.search], hooks.new_session, _ROUNDS)
        for name, (times, spoken) in zip([*hooks.kinds, "`gitjournal search`"], results, strict=True):
            title = f"{name}, with a server (speaks in {spoken:.0%}; p95 {p95(times):.0f} ms)"
            target = _TARGETS.get(name, 5) * median(python[0])
            yield Figure(title, median(times), "ms", (_BASELINE, median(python[0])), target)
    python, *results = _timed(hooks.kinds.values(), hooks.new_session, _ROUNDS_ALONE)
    for name, (times, spoken) in zip(hooks.kinds, results, strict=True):
        title = f"{name}, with none, at worst (speaks in {spoken:.0%}; median {median(times):.0f} ms)"
        yield Figure(title, max(times), "ms", (_BASELINE, median(python[0])), 1000)


def _timed(runs, new_session, rounds):
    """The times of the baseline and of each run, and how often it printed."""
    runs = [lambda: subprocess.check_output([sys.executable, "-c", "import json"]), *runs]
    results = {run: ([], []) for run in runs}
    for _ in range(rounds):
        new_session()
        for run, (times, printed) in results.items():
            started = time.perf_counter()
            printed.append(bool(run()))
            times.append(1000 * (time.perf_counter() - started))
            # An agent thinks between its tool calls, and meanwhile the server traces lines.
            time.sleep(0.25)
    return [(times, sum(printed) / rounds) for times, printed in results.values()]


class _Hooks:
    def __init__(self, bench, root, member, files):
        self._bench, self._root, self._files = bench, root, files
        self._program = shutil.which("gitjournal", path=sysconfig.get_path("scripts"))
        self._variables = os.environ | {"GITJOURNAL_TEAM": str(member.path), "GITJOURNAL_SYNC": "off"}
        self._chance, self._sessions = random.Random(7), count()
        self.kinds = {"a prompt's hook": self.prompt, "a read's hook": self.read, "an edit's hook": self.edit}
        self._prompts = cycle(self._real_prompts()) if bench.data else iter(self._subject, None)

    def new_session(self):
        self._session, self._file = str(next(self._sessions)), self._chance.choice(self._files)
        # A session's first hook also finds its client's process.
        self._hook("stop")

    def prompt(self):
        return self._hook("prompt", prompt=next(self._prompts))

    def read(self):
        return self._hook("after-tool", tool_name="Read", tool_input={"file_path": self._file})

    def edit(self):
        file = self._root / self._file
        before = file.read_bytes()
        lines = before.splitlines(keepends=True)
        lines[len(lines) // 2 : len(lines) // 2 + 2] = [b"an edited line\n"]
        file.write_bytes(b"".join(lines))
        try:
            arguments = {"file_path": str(file), "new_string": "an edited line"}
            return self._hook("after-tool", tool_name="Edit", tool_input=arguments)
        finally:
            file.write_bytes(before)

    def search(self):
        return self._run("search", "--", self._subject())

    def _real_prompts(self):
        *_, largest = real_prompts.cases(self._bench.data, real_prompts.HELD_OUT)
        return [prompt.text for prompt in self._chance.sample(largest.prompts, _ROUNDS + _ROUNDS_ALONE)]

    def _subject(self):
        return self._bench.next_note().text.partition("\n")[0][:200]

    def _hook(self, event, **fields):
        given = {"session_id": self._session, "cwd": str(self._root), **fields}
        return self._run("hook", event, "claude-code", stdin=json.dumps(given).encode())

    def _run(self, *arguments, stdin=b""):
        return subprocess.run(
            [self._program, *arguments],
            input=stdin,
            capture_output=True,
            check=True,
            env=self._variables,
            cwd=self._root,
        ).stdout
