"""The memory of four servers on one journal, together. Only Linux tells.

It is their proportional set size, in which a shared page counts once. Each runs in a checkout of its own with every
model loaded, and has answered fifty searches, a recall, a briefing and ten prompts.
"""

import json
from contextlib import ExitStack

from tests.benchmarks import processes
from tests.benchmarks.baselines import empty_agent
from tests.benchmarks.bench import ask, install_transformer, wait_until_warm
from tests.benchmarks.figures import Figure
from tests.harness import git, run

_SERVERS = 4
_SEARCHES = 50
_PROMPTS = 10


def measure(bench):
    if not processes.CAN_TELL:
        return
    with ExitStack() as stack:
        for _ in range(_SERVERS):
            ask(stack.enter_context(empty_agent()), "nothing")
        least = sum(map(processes.shared_megabytes, processes.servers()))
    with ExitStack() as stack:
        install_transformer()
        member = bench.member()
        for number in range(_SERVERS):
            project = bench.folder / f"project-{number}"
            git(bench.folder, "init", "--quiet", project)
            server = stack.enter_context(member.agent(project=project))
            wait_until_warm(server)
            for tool in ["team_search"] * _SEARCHES + ["team_recall"]:
                ask(server, tool, query=bench.next_note().subject[:200])
            ask(server, "get_briefing")
            for session in range(_PROMPTS):
                event = {
                    "session_id": f"{number}-{session}",
                    "cwd": str(project),
                    "prompt": bench.next_note().subject,
                }
                variables = {"GITJOURNAL_TEAM": member.path, "GITJOURNAL_SYNC": "off"}
                run("hook", "prompt", "claude-code", env=variables, stdin=json.dumps(event).encode())
        ours = sum(map(processes.shared_megabytes, processes.servers()))
    yield Figure("four servers, together", ours, "MB", ("four empty MCP servers", least), bench.target(520))
