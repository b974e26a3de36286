"""Where a session's state is kept. A hook's process imports this, so it follows the rule in `client`."""

import os
import time

from gitjournal.home import SESSIONS_FOLDER

BRIEFING_ASKED = "briefing-asked"
"""The fact that a hook after a tool has checked for a missed briefing, so that later commands can end early."""


class SessionPaths:
    """Where the state of one agent in a session is kept."""

    def __init__(self, home: str, session_id: str, subagent: str) -> None:
        self.session = os.path.join(home, SESSIONS_FOLDER, file_name(session_id))
        self.agent = os.path.join(self.session, f"agent-{file_name(subagent)}")

    def context_number(self) -> int:
        names = os.listdir(self.agent) if os.path.isdir(self.agent) else []
        return max((int(name) for name in names if name.isdecimal()), default=0)

    def warning(self, key: str) -> str:
        return os.path.join(self.agent, f"{file_name(key)}.warned")

    def pending_override(self, key: str) -> str:
        """The file that names a warning's entry and where it is counted, until the action is repeated."""
        return os.path.join(self.agent, f"{file_name(key)}.held")

    def count_override(self, key: str) -> None:
        """Counts that the agent went ahead despite this warning, once for each time that it was given."""
        file = self.pending_override(key)
        try:
            with open(file, "rb") as stream:
                entry_id, folder = stream.read().split(b" ", 1)
            # Of concurrent hooks, only one can remove it.
            os.remove(file)
            from gitjournal import usage_log

            usage_log.record(os.fsdecode(folder), overridden=[int(entry_id)])
        except (OSError, ValueError):
            return

    def dismissal(self, key: str, event: str, folder: str) -> str:
        return os.path.join(self.agent, f"{file_name(f'{key} {event} {folder}')}.dismissed")

    def write_size_file(self, path: str) -> str:
        """The file that says how many lines the latest whole-file write to this path changes."""
        return os.path.join(self.agent, f"{file_name(os.path.realpath(path))}.written")

    def was_shown(self, key: str) -> bool:
        return os.path.exists(os.path.join(self.agent, str(self.context_number()), f"{key}.note"))

    def was_warned(self, key: str, hook_started: float) -> bool:
        """A warning that came while this hook ran does not count, since the agent made the call without seeing it."""
        try:
            with open(self.warning(key), "rb") as stream:
                return not hook_started < float(stream.read()) <= time.time()
        except FileNotFoundError:
            return False
        except ValueError:
            return True


def file_name(text: str) -> str:
    """A short digest of any text."""
    # Importing hashlib would take a fifth of a hook's time.
    from _blake2 import blake2b

    return blake2b(text.encode(errors="backslashreplace"), digest_size=10).hexdigest()
