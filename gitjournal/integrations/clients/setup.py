"""Installs into and uninstalls from clients. All files are read and checked before any is written."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gitjournal.errors import Misconfigured, PermissionDenied
from gitjournal.git.roots import enclosing_checkout
from gitjournal.integrations.clients import entries
from gitjournal.integrations.clients.config_file import ConfigFile, InstallLog, Original
from gitjournal.integrations.clients.hook_command import NAME, extract_journal_options, stable_program_path
from gitjournal.integrations.clients.known import Client, SkillFile, known_clients
from gitjournal.journal.settings import Settings


def find_project_folder(settings: Settings) -> Path | None:
    """The folder whose client files are to be set up.

    None in the home folder, where a project's files would be the user's own.
    """
    start = settings.project or settings.folder
    home = Path.home().resolve()
    return next((place for place in (enclosing_checkout(start), start) if place and place != home), None)


class Setup:
    """Pending changes to a project's client files, or with None to the user's. Only `save` writes.

    The log of what was there before is kept under `home`.
    """

    def __init__(self, project: Path | None, home: Path | None = None) -> None:
        self._project = project
        self._log = InstallLog(home, project)
        self._had_log = bool(self._log.files)
        # By their real paths, since one client's file may be a link to another's.
        self._files: dict[Path, ConfigFile] = {}
        self._skills: dict[Path, SkillFile] = {}
        # The files that no client uses after an uninstall, which leave the log.
        self._released_files: set[str] = set()

    def config_files(self, client: Client) -> tuple[ConfigFile | None, ConfigFile | None]:
        """The files that hold a client's server entry and its hooks, which may be the same."""
        files = client.files(self._project)
        return self._open(files.server, client), self._open(files.hook, client)

    def rules_file(self, client: Client) -> ConfigFile | None:
        return self._open(client.files(self._project).rules, client)

    def skill_file(self, client: Client) -> SkillFile | None:
        path = client.files(self._project).skill
        return self._skills.setdefault(path.resolve(), SkillFile(path)) if path else None

    def install(self, client: Client, *, is_filtered: bool = True, allows_writes: bool = False) -> None:
        """Add the server, hooks, approval rules and skill.

        With `is_filtered`, a new server offers only the `essential` tools.
        """
        program = NAME if self._project else stable_program_path()
        self._record_originals(client, is_uninstall=False)
        server, hook = self.config_files(client)
        for file in filter(None, (server, self._preferred_file(client))):
            entries.add_server(file, client, program, is_filtered=is_filtered)
        if server and hook:
            journal_options = extract_journal_options(entries.server_arguments(server, client))
            entries.add_hooks(hook, client, program, journal_options)
        if client.rules and (rules := self.rules_file(client)):
            client.rules.add(rules, with_writes=allows_writes)
        if server and allows_writes and client.allow_writes_on_server:
            client.allow_writes_on_server(server, (client.servers_key, NAME))
        if skill := self.skill_file(client):
            skill.add()
            if not skill.existed:
                self._log.files[_log_key(skill.path)] = Original(existed=False)

    def uninstall(self, clients: Sequence[Client]) -> None:
        """Remove our entries, except those that another client still uses."""
        for client in clients:
            self._record_originals(client, is_uninstall=True)
        for client in clients:
            hook, skill = self.config_files(client)[1], self.skill_file(client)
            if client.rules and (rules := self.rules_file(client)):
                client.rules.remove(rules)
            if hook and not self.others_using(hook.path, clients):
                entries.remove_hooks(hook, client)
            if skill and not self.others_using(skill.path, clients):
                skill.remove()
        for client in clients:
            self._remove_server(client, clients)
        self._released_files = {
            _log_key(path)
            for client in clients
            for path in client.files(self._project)
            if path and not self._staying(path, clients)
        }

    def others_using(self, path: Path, leaving: Sequence[Client]) -> list[Client]:
        """The clients that stay set up, and read this file besides their own file of servers."""
        return [
            client
            for client in self._staying(path, leaving)
            if (files := client.files(self._project)).server == files.hook
            or (files.server and _log_key(files.server) != _log_key(path))
        ]

    def changed_files(self) -> list[ConfigFile | SkillFile]:
        files: list[ConfigFile | SkillFile] = [*self._files.values(), *self._skills.values()]
        return [file for file in files if file.is_changed]

    def save(self) -> None:
        changed, log = self.changed_files(), self._log
        folders: set[Path] = set()
        for file in changed:
            _check_writable(file.path)
            log.record_new_folders(file.path)
            if file.should_delete:
                folders.update(self._folders_created_for(file.path))
        if changed and not self._released_files:
            log.save()
        for file in changed:
            # A client keeps its sign-in beside the user's settings.
            file.save(new_mode=0o666 if self._project else 0o600)
        if self._released_files:
            for key in self._released_files:
                log.files.pop(key, None)
            _remove_empty(folders | log.created_folders)
            log.created_folders = set(filter(Path.is_dir, log.created_folders))
            log.save()
            # Saving may have deleted the log, leaving its own folders empty.
            _remove_empty(log.created_folders)

    def _folders_created_for(self, path: Path) -> list[Path]:
        """Guesses which folders were created for a file. Empty if the install log records them."""
        if (original := self._log.files.get(_log_key(path))) and not original.existed:
            return []
        if self._project:
            return [self._project / folder for folder in path.relative_to(self._project).parents[:-1]]
        return [path.parent] if path.parent.name == NAME else []

    def _record_originals(self, client: Client, *, is_uninstall: bool) -> None:
        """Records what is the user's in each of a client's files that the log does not describe."""
        server, hook = self.config_files(client)
        servers = [file for file in (server, self._preferred_file(client)) if file]
        rules = self.rules_file(client)
        for file in dict.fromkeys(filter(None, (*servers, hook, rules))):
            has_entries = (
                (file in servers and entries.server_program(file, client) is not None)
                or (file is hook and entries.hook_commands(file, client))
                or (file is rules and file is not hook and client.rules and client.rules.find(file))
            )
            # Without our entries, the file has been replaced since the log was written.
            if _log_key(file.path) in self._log.files and (has_entries or is_uninstall or file.is_changed):
                continue
            is_inherited = bool(has_entries) and any(
                self._is_inherited(reader, is_uninstall=is_uninstall)
                for reader in self._clients_using(file.path)
            )
            self._log.files[_log_key(file.path)] = file.start_original(is_inherited=is_inherited)
            if not is_inherited:
                file.keep(())
            if file in servers:
                entries.record_original_server(file, client)
            if file is hook:
                entries.record_original_hooks(file, client)

    def _is_inherited(self, client: Client, *, is_uninstall: bool) -> bool:
        """Whether an install that has no log here set the client up. People write a server entry by hand too."""
        with suppress(Misconfigured):
            server, hook = self.config_files(client)
            checks_server = hook is None or (is_uninstall and not self._had_log)
            in_project = self._project is not None
            if server and checks_server and entries.is_default_server(server, client, in_project=in_project):
                return True
            if hook and _log_key(hook.path) in self._log.files:
                return hook.original.is_inherited
            return bool(hook and entries.has_installed_hook(hook, client))
        return False

    def _clients_using(self, path: Path) -> list[Client]:
        key = _log_key(path)
        return [client for client, keys in self._log_keys_by_client if key in keys]

    @cached_property
    def _log_keys_by_client(self) -> list[tuple[Client, set[str]]]:
        return [
            (client, {_log_key(path) for path in client.files(self._project) if path})
            for client in known_clients().values()
        ]

    def _staying(self, path: Path, leaving: Sequence[Client]) -> list[Client]:
        """The clients that read this file, and stay set up."""
        return [
            client
            for client in self._clients_using(path)
            if client not in leaving and self._is_set_up(client)
        ]

    def _remove_server(self, client: Client, leaving: Sequence[Client]) -> None:
        server = self.config_files(client)[0]
        if server is None or entries.server_program(server, client) is None:
            return
        # A file that holds only our entry is removed, and whoever preferred it then reads their own.
        is_file_removed = entries.has_only_our_server(server, client) and not server.is_kept(())
        if is_file_removed or not self.others_using(server.path, leaving):
            entries.remove_server(server, client)
        if (preferred := self._preferred_file(client)) and not self._owner_has_hooks(preferred):
            entries.remove_server(preferred, client)

    def _preferred_file(self, client: Client) -> ConfigFile | None:
        path = client.files(self._project).preferred
        return self._open(path, client) if path and path.exists() else None

    def _owner_has_hooks(self, server: ConfigFile) -> bool:
        return any(
            (hook := self._open(files.hook, client)) and entries.hook_commands(hook, client)
            for client in known_clients().values()
            if (files := client.files(self._project)).server == server.path
        )

    def _is_set_up(self, client: Client) -> bool:
        """Whether an install has set a client up."""
        files = client.files(self._project)
        is_logged = all(_log_key(path) in self._log.files for path in (files.server, files.hook) if path)
        try:
            server = self._open(files.server, client)
            has_server = server is not None and entries.server_program(server, client) is not None
            return has_server and (is_logged or self._is_inherited(client, is_uninstall=True))
        except Misconfigured:
            # One client's broken file must not stop another from being taken out.
            return files.server is not None and NAME.encode() in files.server.read_bytes()

    def _open(self, path: Path | None, client: Client) -> ConfigFile | None:
        if path is None:
            return None
        if (target := path.resolve()) not in self._files:
            self._files[target] = ConfigFile(path, takes_comments=client.takes_comments)
            if original := self._log.files.get(_log_key(path)):
                self._files[target].original = original
        return self._files[target]


def _remove_empty(folders: set[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _log_key(path: Path) -> str:
    return str(path.resolve())


def _check_writable(path: Path) -> None:
    target = path.resolve()
    folder = next(folder for folder in target.parents if folder.exists())
    if not folder.is_dir():
        raise Misconfigured(
            f"{folder} should be a folder. No file was changed.", "Move it away, then try again."
        )
    for place in (target, folder):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionDenied(
                f"{place} is read-only. No file was changed.", "Make it writable, then try again."
            )
