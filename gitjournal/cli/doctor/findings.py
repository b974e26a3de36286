"""The results of `doctor`'s checks."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

from gitjournal.errors import JournalError, disk_errors


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "note", "fault"]
    """A note is worth knowing, but may be intended or resolve itself."""
    detail: str
    fix: str | None = None


# `run_check` gives these findings the name of their check.
ok = partial(Finding, "", "ok")
note = partial(Finding, "", "note")
fault = partial(Finding, "", "fault")


def run_check(name: str, check: Callable[..., Finding | Iterable[Finding]], *arguments: Any) -> list[Finding]:
    """Collects a check's findings. An error becomes a finding, so that the other checks still run."""
    findings: list[Finding] = []
    try:
        with disk_errors():
            result = check(*arguments)
            findings += [result] if isinstance(result, Finding) else result
    except JournalError as error:
        findings.append(fault(error.message, error.suggestion))
    return [finding._replace(name=finding.name or name) for finding in findings]
