"""The supported clients: where each keeps its settings and in what format, and the skill file that they get."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from gitjournal.integrations.clients import approvals, hook_command
from gitjournal.integrations.clients.config_file import ConfigFile
from gitjournal.integrations.clients.hook_command import NAME, HookFormat
from gitjournal.integrations.clients.text_editing import Keys

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")

# What the server needs from the user's shell, for clients that pass on only the listed variables.
SERVER_VARIABLES = (
    # git: its settings, signing in and signing
    *("SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_CONFIG_GLOBAL", "XDG_CONFIG_HOME"),
    *("GNUPGHOME", "DBUS_SESSION_BUS_ADDRESS"),
    # Which journal. Not DB_PATH, which in a shell is more likely another program's.
    *("GITJOURNAL_HOME", "GITJOURNAL_TEAM", "GITJOURNAL_PROJECT", "XDG_DATA_HOME"),
    # Our other settings
    *("GITJOURNAL_HISTORY", "GITJOURNAL_RECALL", "GITJOURNAL_REMIND", "GITJOURNAL_BRIEFING"),
    *("GITJOURNAL_USAGE", "GITJOURNAL_BACKGROUND"),
    *("GITJOURNAL_MODEL", "GITJOURNAL_SYNC", "GITJOURNAL_SYNC_INTERVAL_MS", "GITJOURNAL_TOOL_FILTER"),
    *("TEAM_AUTHOR", "FLAG_VOCABULARY", "ALLOWED_IO_ROOTS", "GITHUB_TOKEN", "GITHUB_API_URL"),
    # The network
    *_PROXIES,
    *(name.lower() for name in _PROXIES),
    *("SSL_CERT_FILE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE"),
    # The model hub
    *("HF_HOME", "HF_ENDPOINT", "HF_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET"),
)

SKILL_PATH = f"skills/{NAME}/SKILL.md"
_CHECKSUM_PREFIX = "\n<!-- `gitjournal install` updates this file until you edit it. "

_DESKTOP_FILE = "claude_desktop_config.json"
_SHARED_SKILL = Path(".agents", SKILL_PATH)
_COPILOT_HOOKS = "hooks/gitjournal.json"
# Of rules with the same priority Gemini CLI takes the first that it read, so this name sorts last.
_GEMINI_POLICY = "policies/zz-gitjournal.toml"
# For Copilot CLI, which also reads Claude Code's .mcp.json.
_NEVER_DEFERRED = {"deferTools": "never"}


def read_skill_text() -> str:
    return files(__package__).joinpath("SKILL.md").read_text("utf-8")


def with_checksum(text: str) -> str:
    """Append a checksum, so that any version can detect whether the user has edited the text."""
    return f"{text}{_CHECKSUM_PREFIX}{hashlib.sha256(text.encode()).hexdigest()[:12]} -->\n"


def is_unedited_skill(text: str) -> bool:
    return text == with_checksum(text.rpartition(_CHECKSUM_PREFIX)[0])


class Files(NamedTuple):
    """The files that hold a client's server entry, its hooks and its skill. Clients may share the last two."""

    server: Path | None = None
    hook: Path | None = None
    skill: Path | None = None
    preferred: Path | None = None
    """Another client's file of servers. If it exists, this client reads it in place of its own."""
    rules: Path | None = None
    """The file that lists the tools which need no approval."""


@dataclass(frozen=True)
class Client:
    """An agent's client program, and how it is set up."""

    name: str
    title: str
    program: str | None
    folder: Path
    """A folder of the client's own, which exists once it has run."""
    user: Files
    project: Files | None
    """Its files in a project, relative to that project."""
    next_step: str
    servers_key: str = "mcpServers"
    server_extras: Mapping[str, Any] = field(default_factory=dict)
    hooks: HookFormat = field(default_factory=lambda: HookFormat({}))
    takes_comments: bool = False
    rules: approvals.RuleList | None = None
    allow_writes_on_server: Callable[[ConfigFile, Keys], None] | None = None
    """Allows writing, for a client that keeps approvals in the server's entry."""
    approval_advice: str = ""
    """What the user should know about approvals where `install` writes no list of rules."""

    @property
    def server_keys(self) -> Keys:
        return (self.servers_key, NAME)

    def files(self, project: Path | None) -> Files:
        """The client's files in a project, or with None the user's own."""
        if project is None:
            return self.user
        return Files(*(path and project / path for path in self.project or ()))

    def is_found(self, project: Path | None) -> bool:
        """Whether the client seems to be in use: its program, its folder or one of its files exists."""
        files = self.files(project)
        # A file of hooks that two clients share says nothing of either.
        paths = (self.folder, files.server, None if self.hooks is hook_command.COPILOT else files.hook)
        is_on_path = bool(self.program and shutil.which(self.program))
        return is_on_path or any(path and path.exists() for path in paths)


def known_clients() -> dict[str, Client]:
    home = Path.home()
    claude_elsewhere = _folder_from_env("CLAUDE_CONFIG_DIR")
    claude = claude_elsewhere or home / ".claude"
    codex = _folder_from_env("CODEX_HOME") or home / ".codex"
    gemini = (_folder_from_env("GEMINI_CLI_HOME") or home) / ".gemini"
    copilot = _folder_from_env("COPILOT_HOME") or home / ".copilot"
    code, desktop = _app_folder("Code"), _claude_desktop_folder()
    claude_servers = (claude_elsewhere or home) / ".claude.json"
    claude_user, claude_project = claude / "settings.json", Path(".claude/settings.json")
    gemini_user, gemini_project = gemini / "settings.json", Path(".gemini/settings.json")
    clients = [
        Client(
            "claude-code",
            "Claude Code",
            "claude",
            claude,
            Files(claude_servers, claude_user, claude / SKILL_PATH, rules=claude_user),
            Files(Path(".mcp.json"), claude_project, Path(".claude", SKILL_PATH), rules=claude_project),
            "Start `claude`, and approve the server if it asks.",
            server_extras=_NEVER_DEFERRED,
            hooks=hook_command.CLAUDE_CODE,
            rules=approvals.CLAUDE_CODE,
        ),
        Client(
            "codex",
            "Codex",
            "codex",
            codex,
            Files(codex / "config.toml", codex / "hooks.json", home / _SHARED_SKILL),
            Files(Path(".codex/config.toml"), Path(".codex/hooks.json"), _SHARED_SKILL),
            "Start `codex`, and trust the folder, and trust the hooks under /hooks.",
            servers_key="mcp_servers",
            # Codex hands a server little more than HOME and PATH, and the variables that are listed.
            server_extras={"env_vars": list(SERVER_VARIABLES)},
            hooks=hook_command.CODEX,
            allow_writes_on_server=approvals.allow_codex_writes,
            approval_advice="It reads and adds notes without asking. "
            "It asks before changing one, unless you install with --allow-writes.",
        ),
        Client(
            "cursor",
            "Cursor",
            "cursor",
            home / ".cursor",
            Files(home / ".cursor/mcp.json", home / ".cursor/hooks.json", home / _SHARED_SKILL),
            Files(Path(".cursor/mcp.json"), Path(".cursor/hooks.json"), _SHARED_SKILL),
            "Switch the server on in its MCP settings.",
            # Cursor may start a server outside the project.
            server_extras={"env": {"GITJOURNAL_PROJECT": "${workspaceFolder}"}},
            hooks=hook_command.CURSOR,
            approval_advice="It asks before each tool until you add it, such as gitjournal:team_recall, to the MCP "
            "allowlist in its settings. A list in a file would replace yours, so none was written.",
            takes_comments=True,
        ),
        Client(
            "vscode",
            "VS Code",
            "code",
            code,
            Files(code / "User/mcp.json", home / ".copilot" / _COPILOT_HOOKS, home / _SHARED_SKILL),
            Files(Path(".vscode/mcp.json"), Path(".github", _COPILOT_HOOKS), _SHARED_SKILL),
            "Trust the server when it asks.",
            servers_key="servers",
            server_extras={"type": "stdio"},
            approval_advice="It runs read-only tools without asking. To allow the others, run "
            '"Chat: Manage Tool Approval".',
            hooks=hook_command.COPILOT,
            takes_comments=True,
        ),
        Client(
            "gemini",
            "Gemini CLI",
            "gemini",
            gemini,
            Files(gemini_user, gemini_user, gemini.parent / _SHARED_SKILL, rules=gemini / _GEMINI_POLICY),
            Files(gemini_project, gemini_project, _SHARED_SKILL),
            "Start `gemini`, and trust the folder when it asks.",
            # Gemini CLI withholds variables with AUTH in their name, unless they are listed.
            server_extras={"env": {"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"}},
            hooks=hook_command.GEMINI,
            rules=approvals.GEMINI,
            approval_advice="It reads no policy from a project, so it asks before each tool. "
            "To allow them, install with --user instead.",
            takes_comments=True,
        ),
        Client(
            "copilot",
            "Copilot CLI",
            "copilot",
            # Not the folder above it, which may hold only VS Code's hooks.
            copilot / "session-state",
            Files(copilot / "mcp-config.json", copilot / _COPILOT_HOOKS, home / _SHARED_SKILL),
            Files(
                Path(".github/mcp.json"), Path(".github", _COPILOT_HOOKS), _SHARED_SKILL, Path(".mcp.json")
            ),
            "Start `copilot`, and trust the folder when it asks.",
            server_extras=_NEVER_DEFERRED,
            approval_advice="It runs read-only tools without asking. To allow writing, approve a tool for good "
            "when it asks, or start it with --allow-tool='gitjournal(team_create_entry)'.",
            hooks=hook_command.COPILOT,
            takes_comments=True,
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            None,
            desktop,
            Files(desktop / _DESKTOP_FILE),
            None,
            "Restart it. It does not see your shell's variables: add any that you rely on, "
            "such as SSH_AUTH_SOCK or GITJOURNAL_HOME, under the server's `env`.",
            approval_advice="It has no rules in a file. Choose to always allow a tool when it asks.",
        ),
    ]
    return {client.name: client for client in clients}


def _app_folder(name: str) -> Path:
    """Where a desktop app keeps its settings."""
    if sys.platform == "darwin":
        # platformdirs would follow XDG_CONFIG_HOME, which apps there do not.
        return Path.home() / "Library/Application Support" / name
    return platformdirs.user_config_path(name, appauthor=False, roaming=True)


def _claude_desktop_folder() -> Path:
    """Windows shows a packaged (MSIX) app its private copy of a file, and the ordinary one only if it has none."""
    ordinary, local = _app_folder("Claude"), _folder_from_env("LOCALAPPDATA")
    if sys.platform != "win32" or local is None:
        return ordinary
    caches = sorted(local.glob("Packages/Claude_*/LocalCache"))
    folders = [*(cache / "Roaming/Claude" for cache in caches), ordinary]
    return next((folder for folder in folders if (folder / _DESKTOP_FILE).exists()), folders[0])


def _folder_from_env(variable: str) -> Path | None:
    return Path(value).expanduser() if (value := os.environ.get(variable)) else None
