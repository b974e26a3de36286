"""Installs into and uninstalls from clients. All files are read and checked before any is written."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitjournal.errors import Misconfigured, PermissionDenied
from gitjournal.git.roots import enclosing_checkout
from gitjournal.integrations.clients import entries, known
from gitjournal.integrations.clients.config_file import ConfigFile, FileLog, InstallLog, TextFile
from gitjournal.integrations.clients.hook_command import NAME, stable_program_path
from gitjournal.integrations.clients.known import Client, known_clients
from gitjournal.journal.settings import Settings


def find_project_folder(settings: Settings) -> Path | None:
    """The folder to set up. None in the home folder, where a project's files would be the user's own."""
    start = settings.project or settings.folder
    home = Path.home().resolve()
    return next((place for place in (enclosing_checkout(start), start) if place and place != home), None)


class Setup:
    """Pending changes to a project's client files, or with None to the user's. Only `save` writes."""

    def __init__(self, project: Path | None, home: Path) -> None:
        self._project = project
        self._log = InstallLog(home, project)
        self._had_log = bool(self._log.files)
        self._is_uninstall = False
        # By their real paths, since one client's file may be a link to another's.
        self._files: dict[Path, ConfigFile] = {}
        self._skills: dict[Path, TextFile] = {}
        self.notices: list[str] = []

    def config_files(self, client: Client) -> list[ConfigFile | None]:
        """The client's files for the server, hooks and rules, which may be the same, and the one that it prefers."""
        files = client.files(self._project)
        preferred = files.preferred if files.preferred and files.preferred.exists() else None
        return [self._open(path, client) for path in (files.server, files.hook, files.rules, preferred)]

    def install(self, client: Client, *, is_filtered: bool = True, allows_writes: bool = False) -> None:
        """Adds the server, hooks, approval rules and skill. `is_filtered` limits a new server to `essential`."""
        program = NAME if self._project else stable_program_path()
        self._start_logs(client)
        server, hook, rules, preferred = self.config_files(client)
        for file in filter(None, (server, preferred)):
            entries.add_server(file, client, program, is_filtered=is_filtered)
        if server and hook:
            entries.add_hooks(hook, client, program, server)
        if client.rules and rules:
            client.rules.add(rules, with_writes=allows_writes)
        if server and allows_writes and client.allow_writes_on_server:
            client.allow_writes_on_server(server, client.server_keys)
        if skill := client.files(self._project).skill:
            self._set_skill(skill, known.with_checksum(known.read_skill_text()))

    def uninstall(self, clients: Sequence[Client]) -> None:
        """Removes our entries, except those that another client still uses."""
        self._is_uninstall = True
        for client in clients:
            self._start_logs(client)
        paths = {path for client in clients for path in client.files(self._project) if path}
        staying = {path: self._staying_client(path, clients) for path in paths}
        for client in clients:
            files = client.files(self._project)
            server, hook, rules, preferred = self.config_files(client)
            if client.rules and rules:
                client.rules.remove(rules)
            for path, file in ((files.server, server), (files.preferred, preferred)):
                if path and file and not staying[path] and not entries.remove_server(file, client):
                    self._notice(
                        f"{path} has a gitjournal server that `install` did not add, which was left there."
                    )
            if files.hook and (other := staying[files.hook]):
                self._notice(f"The hooks in {files.hook} were left there, since {other.title} uses them.")
            elif hook and not entries.remove_hooks(hook, client):
                self._notice(f"{hook.path} runs a hook that you wrote or wrapped, which was left there.")
            if files.skill and not staying[files.skill]:
                self._set_skill(files.skill, "")
        for path in paths:
            if not staying[path]:
                self._log.files.pop(path.resolve(), None)

    def changed_files(self) -> list[TextFile]:
        return [file for file in (*self._files.values(), *self._skills.values()) if file.is_changed]

    def save(self) -> None:
        changed, log = self.changed_files(), self._log
        for file in changed:
            _check_writable(file.path)
            log.record_new_folders(file.path)
        # Whatever fails, the log covers all that is in the files.
        if changed and not self._is_uninstall:
            log.save()
        for file in changed:
            # A client keeps its sign-in beside the user's settings.
            file.save(new_mode=0o666 if self._project else 0o600)
        if self._is_uninstall:
            _remove_empty(log.created_folders)
            log.save()
            # Saving may have deleted the log, leaving its own folders empty.
            _remove_empty(log.created_folders)

    def _open(self, path: Path | None, client: Client) -> ConfigFile | None:
        if path is None:
            return None
        if (target := path.resolve()) not in self._files:
            log = self._log.files.get(target, FileLog())
            self._files[target] = ConfigFile(path, log, takes_comments=client.takes_comments)
        return self._files[target]

    def _set_skill(self, path: Path, text: str) -> None:
        skill = self._skills.setdefault(path.resolve(), TextFile(path, errors="replace"))
        if skill.is_changed or not skill.existed or known.is_unedited_skill(skill.text):
            skill.text = text
        else:
            self._notice(f"{skill.path} has been edited, so it was left as it is.")

    def _notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def _start_logs(self, client: Client) -> None:
        """Records what is the user's in each of a client's files that the log does not describe."""
        server, hook, rules, preferred = self.config_files(client)
        for file in dict.fromkeys(filter(None, (server, preferred, hook, rules))):
            # If it does not name us, the file has been replaced since the log was written.
            if file.path.resolve() in self._log.files and (NAME in file.text or self._is_uninstall):
                continue
            readers = self._readers(file.path) if NAME in file.text else []
            # People write a server entry by hand too, so one alone counts only for an uninstall with no log at all.
            trusts_server = self._is_uninstall and not self._had_log
            is_inherited = any(self._is_inherited(reader, trusts_server=trusts_server) for reader in readers)
            self._log.files[file.path.resolve()] = file.start_log(is_inherited=is_inherited)
            if is_inherited:
                self._log.created_folders.update(self._likely_created_folders(client))
                if file in (server, preferred) and entries.has_custom_server(file, client):
                    file.log.users_keys.append(list(client.server_keys))
            elif file is hook:
                places = entries.hook_commands(file, client)
                file.log.users_hooks = [file.get(place, str) or "" for place in places]

    def _likely_created_folders(self, client: Client) -> list[Path]:
        """The folders that an install with no log would have created."""
        folders = [folder for path in client.files(self._project) if path for folder in path.parents]
        if self._project:
            return [folder for folder in folders if self._project in folder.parents]
        return [folder for folder in folders if folder.match(f"skills/{NAME}")]

    def _is_inherited(self, client: Client, *, trusts_server: bool = False) -> bool:
        """Whether an install that has no log here set the client up."""
        with suppress(Misconfigured):
            server, hook, *_ = self.config_files(client)
            in_project = self._project is not None
            if (
                server
                and (trusts_server or not hook)
                and entries.is_default_server(server, client, in_project)
            ):
                return True
            if hook and hook.path.resolve() in self._log.files:
                return hook.log.is_inherited
            return bool(hook and entries.has_installed_hook(hook, client))
        return False

    def _readers(self, path: Path) -> list[Client]:
        return [
            client
            for client in known_clients().values()
            if path.resolve() in (own.resolve() for own in client.files(self._project) if own)
        ]

    def _staying_client(self, path: Path, leaving: Sequence[Client]) -> Client | None:
        """A client that needs our entries in this file, and stays set up."""
        for client in self._readers(path):
            if client in leaving or not self._is_set_up(client):
                continue
            if path != client.files(self._project).preferred:
                return client
            # A file that holds only our entry is removed, and whoever preferred it then reads their own.
            file = self._files.get(path.resolve())
            if not file or file.is_users(()) or not entries.has_only_our_server(file, client):
                return client
        return None

    def _is_set_up(self, client: Client) -> bool:
        """Whether an install has set a client up."""
        files = client.files(self._project)
        is_logged = all(path.resolve() in self._log.files for path in (files.server, files.hook) if path)
        try:
            server = self._open(files.server, client)
            has_server = server is not None and entries.server_program(server, client) is not None
            return has_server and (is_logged or self._is_inherited(client))
        except Misconfigured:
            # One client's broken file must not stop another from being taken out.
            return files.server is not None and NAME.encode() in files.server.read_bytes()


def _remove_empty(folders: set[Path]) -> None:
    """Removes the empty ones from the disk, and from the set."""
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
            folders.remove(folder)


def _check_writable(path: Path) -> None:
    target = path.resolve()
    folder = next(folder for folder in target.parents if folder.exists())
    if not folder.is_dir():
        raise Misconfigured(f"{folder} should be a folder. No file was changed.", "Move it, then try again.")
    for place in (target, folder):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionDenied(f"{place} is read-only. No file was changed.", "Make it writable first.")
