"""Gives a journal a past: notes that were committed long ago, and counts of earlier days."""

from datetime import UTC, datetime, timedelta

import yaml

from gitjournal.git.repository import STATE
from gitjournal.journal.usage import SHAREABLE_LOGS


def old_note(developer, number, **fields):
    entry_id = 200_000_000_000_000 + number
    text = yaml.safe_dump({"timestamp": "2020-01-01T00:00:00Z", "content": f"Old note {number}", **fields})
    developer.commit({f"entries/2020/01/{entry_id}.yaml": text}, "--date=2020-01-01T00:00:00Z")
    return entry_id


def count(developer, days_ago, entry_id, *kinds):
    log = (
        developer.path / ".git" / STATE / SHAREABLE_LOGS / str(datetime.now(UTC).date() - timedelta(days_ago))
    )
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as lines:
        lines.write("".join(f"{entry_id} {kind}\n" for kind in kinds).encode())


def show_weekly(developer, entry_id):
    for days_ago in range(0, 120, 7):
        count(developer, days_ago, entry_id, "shown")
