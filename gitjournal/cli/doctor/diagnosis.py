"""The result of one of `doctor`'s checks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from gitjournal.errors import JournalError, disk_errors


class Status(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Worth knowing, but it may be intended or resolve itself."""
    FAULT = "fault"


@dataclass(frozen=True)
class Diagnosis:
    name: str
    status: Status
    detail: str
    fix: str | None = None


# `run_check` gives these findings the name of their check.
ok = partial(Diagnosis, "", Status.OK)
note = partial(Diagnosis, "", Status.NOTE)
fault = partial(Diagnosis, "", Status.FAULT)


def run_check(name: str, check: Iterator[Diagnosis]) -> list[Diagnosis]:
    """Collects a check's findings. An error becomes a finding, so that the other checks still run."""
    findings: list[Diagnosis] = []
    try:
        with disk_errors():
            findings += check
    except JournalError as error:
        findings.append(fault(error.message, error.suggestion))
    return [replace(finding, name=finding.name or name) for finding in findings]
