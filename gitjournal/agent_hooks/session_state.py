"""The local state of each agent session: what it was shown, what it edited, and which worktree it works in.

It never contains a prompt. Hooks may run concurrently, so each fact is a file that only one of them can create.
Worktrees are found by reading git's files, since a hook with no server has no time to import the git layer.
"""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gitjournal.agent_hooks.session_paths import SessionPaths
from gitjournal.channel import SERVERS_FOLDER, running_servers, write_reported_folder
from gitjournal.git.roots import enclosing_checkout, project_root
from gitjournal.journal.hook_log import LOG_FILE, append_json_line, read_json_lines

MAX_WARNINGS = 20
"""How many actions warnings may hold in one session."""
_EDITS_FILE = "edits.jsonl"
_ENTRIES_FILE = "entries.jsonl"
_MAX_AGE_SECONDS = 30 * 86_400
_SAME_COMPACTION_SECONDS = 20
_BRIEFING_SECONDS = 3_600


class AgentSession(SessionPaths):
    """One session of a client. What it was shown counts for one context, which a compaction ends.

    A subagent has a context of its own. Methods raise `OSError`.
    """

    def __init__(self, home: Path, session_id: str, subagent: str = "") -> None:
        super().__init__(str(home), session_id, subagent)
        self._claimed: list[Path] = []
        self.home = home
        self.folder = Path(self.session)
        self._contexts = Path(self.agent)
        self._contexts.mkdir(parents=True, exist_ok=True)
        if self.claim("started"):
            self.folder.parent.chmod(0o700)
            _remove_old_sessions(self.folder.parent)
        self._number = self.context_number()
        self._context.mkdir(exist_ok=True)

    @property
    def started(self) -> float:
        """When the session's first hook ran, as a Unix time."""
        return (self.folder / "started").stat().st_mtime

    def claim(self, fact: str) -> bool:
        """Records a fact. True only for the first caller in the whole session."""
        return self._create(self.folder / fact, str(time.time()))

    @contextmanager
    def claims_undone_on_error(self) -> Iterator[None]:
        """If the block raises, what it has claimed can be claimed again."""
        self._claimed = []
        try:
            yield
        except Exception:
            for file in self._claimed:
                file.unlink(missing_ok=True)
            raise

    def has(self, fact: str) -> bool:
        return (self.folder / fact).exists()

    def compact(self) -> None:
        """Begins a new context, unless another hook has just done so."""
        is_new = self._number and not (self._context / "used").exists()
        if not (is_new and time.time() - self._context.stat().st_mtime < _SAME_COMPACTION_SECONDS):
            self._number += 1
            self._context.mkdir(exist_ok=True)

    def mark_new(self) -> None:
        """Makes this context count as just begun, so that `compact` does not begin another."""
        self._context.touch()

    def mark_used(self) -> None:
        (self._context / "used").touch()

    @property
    def lost_briefing(self) -> bool:
        """Whether a compaction has dropped the briefing, and none was given since."""
        return self._number > 0 and not self.has_briefing

    @property
    def has_briefing(self) -> bool:
        return (self._context / "briefing").exists()

    def claim_briefing(self) -> bool:
        """True once in a context, and again for a session that is resumed much later."""
        file = self._context / "briefing"
        with suppress(FileNotFoundError):
            if time.time() - (given_at := file.stat().st_mtime) > _BRIEFING_SECONDS:
                file.touch()
                return self._create(file.with_name(f"briefing-after-{given_at}"), "")
        return self._create(file, "")

    def claim_note(self, key: str, characters: int = 0) -> bool:
        """True once in a context for each key, which must be safe as a file's name."""
        return self._create(self._context / f"{key}.note", "." * characters)

    def shown(self) -> dict[str, int]:
        """The keys of the notes in this context, and the characters that each took."""
        return {file.stem: file.stat().st_size for file in self._context.glob("*.note")}

    def add_shown_ids(self, ids: Sequence[int | str]) -> None:
        """Records the entries that this agent was given. Commits and documents, whose ids are texts, are left out."""
        if entry_ids := [given for given in ids if isinstance(given, int)]:
            append_json_line(self._contexts / _ENTRIES_FILE, {"ids": entry_ids})

    def shown_ids(self) -> list[int]:
        """The entries that this agent was given in any of its contexts, the latest first."""
        lines = list(read_json_lines(self._contexts / _ENTRIES_FILE))
        return list(dict.fromkeys(entry_id for line in reversed(lines) for entry_id in line["ids"]))

    def may_warn(self, key: str, hook_started: float) -> bool:
        """True until this agent has had that warning, or as many holds as a session allows."""
        # The warnings of one hold have the same time.
        holds = {file.read_text() for file in self._contexts.glob("*.warned")}
        return len(holds) < MAX_WARNINGS and not self.was_warned(key, hook_started)

    def record_warnings(self, keys: Sequence[str]) -> None:
        now = str(time.time())
        for key in keys:
            self._create(Path(self.warning(key)), now)

    def expect_override(self, key: str, entry_id: int, usage_folder: str) -> None:
        with suppress(OSError):
            Path(self.pending_override(key)).write_bytes(os.fsencode(f"{entry_id} {usage_folder}"))

    def dismiss(self, key: str, event: str, folder: str) -> None:
        """Lets hooks skip a candidate that does not apply, without asking the journal."""
        Path(self.dismissal(key, event, folder)).touch()

    def write_size(self, path: str) -> int | None:
        """How many lines the hook before a whole-file write counted, if it ran."""
        with suppress(FileNotFoundError, ValueError):
            return int(Path(self.write_size_file(path)).read_bytes())
        return None

    def add_edit(self, edit: dict[str, Any]) -> None:
        append_json_line(self.folder / _EDITS_FILE, edit)

    def edits(self) -> list[dict[str, Any]]:
        return list(read_json_lines(self.folder / _EDITS_FILE))

    def log(self, injection: dict[str, Any]) -> None:
        append_json_line(
            self.folder / LOG_FILE, {"time": time.time(), "session": self.folder.name[:8], **injection}
        )

    @property
    def _context(self) -> Path:
        return self._contexts / str(self._number)

    def _create(self, file: Path, text: str) -> bool:
        try:
            with file.open("x") as created:
                created.write(text)
        except FileExistsError:
            return False
        self._claimed.append(file)
        return True


def _remove_old_sessions(sessions: Path) -> None:
    for folder in sessions.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _MAX_AGE_SECONDS:
                shutil.rmtree(folder)


def find_work_folder(folder: Path, paths: Sequence[str], roots: Sequence[str]) -> tuple[Path, set[str]]:
    """The folder to ask from, and those of the files that are in its checkout.

    It is `folder`, unless more of the files are in another worktree of the same repository, or in another of the
    workspace's `roots`. From a folder that is in no checkout, any checkout below it counts.
    """
    folder = folder.resolve()
    current_root = project_root(folder)
    workspace = [Path(os.path.realpath(root)) for root in (str(folder), *roots)]
    files: dict[Path, set[str]] = {current_root: set()}
    for path in dict.fromkeys(paths):
        place = Path(os.path.realpath(path))
        root = enclosing_checkout(place.parent)
        if root and any(_belongs_to(root, workspace_folder) for workspace_folder in workspace):
            files.setdefault(root, set()).add(path)
        elif place.is_relative_to(current_root):
            files[current_root].add(path)
    root = max(files, key=lambda checkout: len(files[checkout]))
    return folder if root == current_root else root, files[root]


def _belongs_to(checkout: Path, folder: Path) -> bool:
    if root := enclosing_checkout(folder):
        return _common_git_dir(checkout) == _common_git_dir(root)
    return checkout.is_relative_to(folder)


def report_folder(
    home: Path,
    session: AgentSession,
    folder: Path,
    edited: Sequence[str],
    roots: Sequence[str],
    hook_pid: int,
    *,
    is_start: bool,
) -> bool:
    """Tells the session's own server where the agent works: where it last edited files, or last moved to.

    Which of the hook's ancestors is the client is unknown, so the folder is written for each. True if a running server
    was notified.
    """
    folder_file, place_file = session.folder / "folder", session.folder / "place"
    try:
        if edited or _read(folder_file) != str(folder):
            folder_file.write_bytes(os.fsencode(folder))
            place_file.write_bytes(os.fsencode(find_work_folder(folder, edited, roots)[0]))
        place = Path(_read(place_file) or folder)
        cards = running_servers(str(home))
        root = project_root(place)
        clients_elsewhere = {
            card.client for card in cards if Path(card.reported or card.checkout) not in (place, root)
        }
        notify_all = is_start or not any(card.serves(str(place)) for card in cards)
        if not (notify_all or clients_elsewhere):
            return False
        ancestors = _ancestors(home, session.folder / "ancestors", hook_pid, is_start)
        notified = [pid for pid in ancestors if notify_all or pid in clients_elsewhere]
        for pid in notified:
            write_reported_folder(str(home), pid, str(place))
        return any(card.client in notified for card in cards)
    except OSError:
        return False


def _ancestors(home: Path, saved: Path, hook_pid: int, is_start: bool) -> list[int]:
    """The ids of the hook's ancestors. They are looked up once a session, since that doubles a hook's time."""
    if is_start or not _read(saved):
        import psutil

        with suppress(psutil.Error):
            saved.write_text(" ".join(str(process.pid) for process in psutil.Process(hook_pid).parents()))
        for file in (home / SERVERS_FOLDER).glob("*.folder"):
            if not (file.stem.isdecimal() and psutil.pid_exists(int(file.stem))):
                file.unlink(missing_ok=True)
    return list(map(int, _read(saved).split()))


def _read(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if file.exists() else ""


def _common_git_dir(checkout: Path) -> Path:
    """The git folder that a repository's worktrees share."""
    link = checkout / ".git"
    try:
        git_dir = checkout / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return link.resolve()
    return (git_dir.parent.parent if git_dir.parent.name == "worktrees" else git_dir).resolve()
