"""Installs `gitjournal sync --watch` as a service with systemd, launchd or Task Scheduler."""

import getpass
import hashlib
import os
import plistlib
import re
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from xml.sax.saxutils import escape

import platformdirs

from gitjournal.errors import JournalError, Misconfigured
from gitjournal.git.command import NO_WINDOW
from gitjournal.git.disk import read_if_exists, remove_file

TIMEOUT_SECONDS = 45
_ALTERNATIVE = "Or keep `gitjournal sync --watch` running yourself."

# systemd refuses a program whose path holds a quote or a backslash, but takes any argument.
_EXEC = ("/bin/sh", "-c", 'exec "$@"', "gitjournal")

# With no start limit, a clone on a disk that is mounted late is still picked up. In the default working
# directory, the user's home, a folder named gitjournal could be imported in place of the package.
# KillMode=mixed lets a git that is under way finish.
_UNIT = """\
[Unit]
Description=Sync of a team journal ({name})
StartLimitIntervalSec=0

[Service]
ExecStart={command}
Environment={environment}
WorkingDirectory=/
SyslogIdentifier=gitjournal
Restart=on-failure
RestartSec=10
KillMode=mixed
TimeoutStopSec=30

[Install]
WantedBy=default.target
"""

# In one process, because ending a task ends only the process that it started.
_LAUNCHER = """\
import os, runpy, sys

os.environ.update({environment!a})
sys.argv[1:] = {arguments!a}
with open({log!a}, "a", buffering=1, encoding="utf-8") as log:
    sys.stdout = sys.stderr = log
    runpy.run_module("gitjournal", run_name="__main__")
"""

# RestartOnFailure does not cover a program that starts and then fails. A trigger each minute does, and
# IgnoreNew drops it while the task runs. The defaults would stop the task on battery, and after three days.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions>
    <Exec><Command>"{python}"</Command><Arguments>"{launcher}"</Arguments></Exec>
  </Actions>
</Task>
"""


@dataclass(frozen=True)
class Job:
    """What a service runs: `gitjournal sync --watch` for one clone."""

    clone: Path
    home: Path
    search_path: str
    python: str = sys.executable

    @property
    def name(self) -> str:
        """The service's name: plain enough for any manager, and different for two clones whose folders share a name."""
        words = re.sub(r"[^a-z0-9]+", "-", self.clone.name.lower())[:32].strip("-")
        digest = hashlib.sha256(os.fsencode(os.path.normcase(self.clone))).hexdigest()[:8]
        return "-".join(filter(None, ("gitjournal", words, digest)))

    @property
    def arguments(self) -> list[str]:
        return ["--team", str(self.clone), "sync", "--watch"]

    @property
    def command(self) -> list[str]:
        return [self.python, "-m", "gitjournal", *self.arguments]

    @property
    def environment(self) -> dict[str, str]:
        # SSH_AUTH_SOCK is left out: its path is often new at each login, and a saved one would hide the right one.
        return {"GITJOURNAL_HOME": str(self.home), "PATH": self.search_path}


class Manager(ABC):
    """One journal's service. It counts as installed while `file` exists."""

    title: str
    access_advice: str
    at_logout = "The service stops when you log out, and starts again when you log in."
    ssh_advice: str
    job: Job
    file: Path
    log: str
    """A file, or the command that shows the log."""
    _probe: tuple[str, ...]
    """A command that fails unless the manager answers."""

    @abstractmethod
    def definition(self) -> bytes: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def _start(self) -> None:
        """Starts the service now and at each login, in place of any copy that is running."""

    @abstractmethod
    def _stop(self) -> None:
        """Stops and disables the service. An unknown service is not an error."""

    def install(self) -> None:
        """Writes the service's file and starts it. On failure, what was there before is put back."""
        definition = self.definition()
        self._run(*self._probe)
        previous = read_if_exists(self.file)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.file.write_bytes(definition)
            self._start()
        except (JournalError, OSError, KeyboardInterrupt):
            # Report the original failure, not one from the rollback.
            with suppress(JournalError):
                if previous is None:
                    self._stop()
                else:
                    self.file.write_bytes(previous)
                    self._start()
            if previous is None:
                remove_file(self.file)
            raise

    def uninstall(self) -> bool:
        """Stops and removes the service, and says whether there was one."""
        if not self.file.exists():
            return False
        self._run(*self._probe)
        self._stop()
        remove_file(self.file)
        return True

    def _run(self, *command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        try:
            process = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
                creationflags=NO_WINDOW,
            )
        except FileNotFoundError:
            raise self._failure(f"`{command[0]}` is not on this machine's PATH") from None
        except subprocess.TimeoutExpired:
            raise self._failure(f"`{command[0]}` did not answer in time") from None
        if check and process.returncode:
            output = " ".join((process.stderr or process.stdout).split())[:400].rstrip(".")
            raise self._failure(output or f"`{command[0]}` ended with status {process.returncode}")
        return process

    def _failure(self, cause: str) -> Misconfigured:
        return Misconfigured(f"Could not use {self.title}: {cause}.", f"{self.access_advice} {_ALTERNATIVE}")


def _systemd_quote(word: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda match: f"\\x{ord(match[0]):02x}", word)
    return '"' + escaped.replace("%", "%%") + '"'


class Systemd(Manager):
    title = "systemd's user manager"
    access_advice = "Run this from an ordinary login, not su or sudo, where `systemctl --user status` works."
    at_logout = "The service stops at your last logout, unless you run `loginctl enable-linger`."
    ssh_advice = (
        "The service does not see this shell's SSH agent. If your key needs one, run "
        "`systemctl --user import-environment SSH_AUTH_SOCK` after each login, then install again."
    )

    def __init__(self, job: Job) -> None:
        self.job, self._probe = job, ("systemctl", "--user", "show", "--property=Version")
        self.file = platformdirs.user_config_path() / "systemd" / "user" / f"{job.name}.service"
        self.log = f"journalctl --user --unit {self.file.name}"

    def definition(self) -> bytes:
        # systemd expands $NAME in a command, but not in an environment.
        command = " ".join(_systemd_quote(word.replace("$", "$$")) for word in (*_EXEC, *self.job.command))
        variables = (f"{name}={value}" for name, value in self.job.environment.items())
        environment = " ".join(map(_systemd_quote, variables))
        return os.fsencode(_UNIT.format(name=self.job.name, command=command, environment=environment))

    def is_running(self) -> bool:
        return self._systemctl("show", "--property=SubState", "--value", self.file.name) == "running"

    def _start(self) -> None:
        self._systemctl("enable", self.file.name)
        self._systemctl("restart", self.file.name)

    def _stop(self) -> None:
        self._systemctl("disable", "--now", self.file.name)

    def uninstall(self) -> bool:
        if existed := super().uninstall():
            self._systemctl("daemon-reload")
        return existed

    def _systemctl(self, *arguments: str) -> str:
        return self._run("systemctl", "--user", *arguments).stdout.strip()


def _launchd_domain() -> str:
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no launchd.")
    return f"gui/{os.getuid()}"


class Launchd(Manager):
    title = "launchd"
    access_advice = "Run this without sudo, while you are logged in at this Mac's screen."
    ssh_advice = (
        "The service uses the SSH agent of macOS. If your key has a passphrase, store it with "
        "`ssh-add --apple-use-keychain` and set `UseKeychain yes` in ~/.ssh/config."
    )

    def __init__(self, job: Job) -> None:
        self._domain = _launchd_domain()
        self._target = f"{self._domain}/{job.name}"
        self.job, self._probe = job, ("launchctl", "print", self._domain)
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{job.name}.plist"
        self.log = str(Path.home() / "Library" / "Logs" / f"{job.name}.log")

    def definition(self) -> bytes:
        agent = {
            "Label": self.job.name,
            "ProgramArguments": self.job.command,
            "EnvironmentVariables": self.job.environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardOutPath": self.log,
            "StandardErrorPath": self.log,
        }
        return plistlib.dumps(agent)

    def is_running(self) -> bool:
        self._run(*self._probe)
        described = self._run("launchctl", "print", self._target, check=False).stdout
        return bool(re.search(r"^\s*pid = \d+$", described, re.MULTILINE))

    def _start(self) -> None:
        self._stop()
        self._run("launchctl", "enable", self._target)
        self._run("launchctl", "bootstrap", self._domain, str(self.file))

    def _stop(self) -> None:
        self._run("launchctl", "bootout", self._target, check=False)
        # bootout returns before the job has gone, and until then bootstrap fails.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._run("launchctl", "print", self._target, check=False).returncode == 0:
            if time.monotonic() > deadline:
                raise self._failure("the running service did not stop")
            time.sleep(0.2)


class TaskScheduler(Manager):
    """A scheduled task has no environment or log of its own, so it runs a small launcher script."""

    title = "Task Scheduler"
    access_advice = "Check that `schtasks /Query` works, and that you may create tasks."
    ssh_advice = (
        "The service does not see an SSH agent started in Git Bash. If your key needs one, use the "
        "ssh-agent service of Windows, and point git's core.sshCommand at the ssh.exe of Windows."
    )

    def __init__(self, job: Job) -> None:
        self.job, self._probe = job, ("schtasks", "/Query")
        self.file = job.home / "services" / f"{job.name}.pyw"
        self.log = str(self.file.with_suffix(".log"))

    def definition(self) -> bytes:
        job = self.job
        return _LAUNCHER.format(environment=job.environment, arguments=job.arguments, log=self.log).encode()

    def task(self) -> bytes:
        """The task's XML, for `schtasks /Create`."""
        python, launcher = str(PureWindowsPath(self.job.python).with_name("pythonw.exe")), str(self.file)
        for name in re.findall(r"%(?=([^%]+)%)", f"{python} {launcher}"):
            if name in os.environ:
                raise Misconfigured(
                    f"Task Scheduler would read %{name}% in the path of Python or GITJOURNAL_HOME as a variable.",
                    f"Rename that folder. {_ALTERNATIVE}",
                )
        user = "\\".join(filter(None, (os.environ.get("USERDOMAIN"), getpass.getuser())))
        task = _TASK.format(user=escape(user), python=escape(python), launcher=escape(launcher))
        return task.encode("utf-16")

    def is_running(self) -> bool:
        # schtasks localizes the state, so ask PowerShell.
        query = f"(Get-ScheduledTask | Where-Object TaskName -eq '{self.job.name}').State"
        state = self._run("powershell", "-NoProfile", "-NonInteractive", "-Command", query).stdout
        return state.strip() == "Running"

    def _start(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            task = Path(folder, "task.xml")
            task.write_bytes(self.task())
            self._stop()
            self._run("schtasks", "/Create", "/TN", self.job.name, "/XML", str(task), "/F")
        self._run("schtasks", "/Run", "/TN", self.job.name)

    def _stop(self) -> None:
        if self._run("schtasks", "/Query", "/TN", self.job.name, check=False).returncode == 0:
            self._run("schtasks", "/End", "/TN", self.job.name, check=False)
            self._run("schtasks", "/Delete", "/TN", self.job.name, "/F")
