"""Lengthens the short waits after which gitjournal goes on without a result, so that no test depends on being quick.

conftest.py puts this folder on PYTHONPATH, and so every Python that a test starts imports this file.
"""

import sys

# Not from `importlib`, since some tests check which modules a hook loads.
from _frozen_importlib_external import PathFinder

SECONDS = 10.0
LIMITS = {
    "gitjournal.channel": ["_GREETING_SECONDS", "_HANG_UP_SECONDS"],
    "gitjournal.cli.standalone_hook": ["_SYNC_SECONDS"],
    "gitjournal.codebase.branches": ["_GIT_TIMEOUT_SECONDS", "_SECONDS_FOR_NEW_ANSWERS"],
    "gitjournal.operations.briefing": ["START_UP_SYNC_SECONDS"],
    "gitjournal.operations.search": ["_KEYWORD_WARM_UP_SECONDS"],
    "gitjournal.recall.pipeline": ["_WARM_UP_SECONDS"],
    "gitjournal.recall.sources.commits": ["_COMMAND_SECONDS", "_SERVER_SECONDS"],
    "gitjournal.server.app": ["_ROOTS_TIMEOUT_SECONDS"],
    "gitjournal.server.shared_transformer": ["_ANSWER_SECONDS"],
    "gitjournal.sync.background": ["_CLOSING_SECONDS", "_FETCH_SECONDS", "_FIRST_PUSH_SECONDS"],
    # How long the MCP client lets a server finish before it kills it.
    "mcp.client.stdio": ["PROCESS_TERMINATION_TIMEOUT"],
}


class LimitFinder:
    """Sets each module's limits as it is imported."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in LIMITS or not (spec := PathFinder.find_spec(name, path, target)):
            return None
        execute = spec.loader.exec_module

        def execute_and_lengthen(module):
            execute(module)
            for limit in LIMITS[name]:
                setattr(module, limit, max(getattr(module, limit), SECONDS))

        spec.loader.exec_module = execute_and_lengthen
        return spec


sys.meta_path.insert(0, LimitFinder)
