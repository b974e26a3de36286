"""The size of a year of usage counts for fifty people, and the time of `usage` on it.

Each person shares once on every weekday. Their agents are shown 30 notes a day, drawn with a probability of one over
the note's rank. One in ten holds an action, half of the holds are overridden, and five more notes are found by asking.
"""

import random
import subprocess
import time
from collections import defaultdict
from datetime import date, timedelta
from itertools import accumulate

from gitjournal import Journal, usage_log
from gitjournal.journal.usage import log_folder, read_usage
from gitjournal.records.usage_file import SHARE_SUBJECT, USAGE, Counts, format_counts
from tests.benchmarks import journals
from tests.benchmarks.figures import Figure, elapsed_ms, median_ms
from tests.harness import git

PEOPLE = 50
SHOWN_PER_DAY = 30
ASKED_PER_DAY = 5


def measure(bench):
    records = journals.team_records(bench.notes)
    remote = bench.remote_of(records, "usage")
    before = _packed_megabytes(remote)
    with subprocess.Popen(
        ["git", "-C", remote, "fast-import", "--quiet"], stdin=subprocess.PIPE
    ) as git_import:
        git_import.stdin.write(b"reset refs/heads/main\nfrom refs/heads/main^0\n")
        git_import.stdin.writelines(_commits([record.id for record in records]))
    assert git_import.returncode == 0
    packed = _packed_megabytes(remote) - before
    yield Figure("a year of counts, packed history", packed, "MB", ("the entries", before))
    member = bench.member("Counter", remote)
    yield Figure("joining with a year of counts", bench.join_seconds["Counter"], "s")
    size = sum(file.stat().st_size for file in member.path.glob(f"{USAGE}/*/*"))
    yield Figure("a year of counts, working tree", size / 1e6, "MB")
    alone = median_ms(member.run, "usage", rounds=3)
    member.run("usage", "enable")
    yield Figure("`usage`, first time", elapsed_ms(member.run, "usage"), "ms")
    yield Figure("`usage`", median_ms(member.run, "usage", rounds=3), "ms", ("with no counts", alone))
    with Journal(member.path, model="off") as journal:
        clone = journal._context.open_team()
        yield Figure("reading the counts in a running process", median_ms(read_usage, clone, rounds=5), "ms")
        usage_log.record(log_folder(clone), shown=[records[0].id])
        yield Figure("the same, after a new count", elapsed_ms(read_usage, clone), "ms")


def _packed_megabytes(remote):
    git(remote, "repack", "-adfq")
    return sum(pack.stat().st_size for pack in remote.glob("objects/pack/*.pack")) / 1e6


def _commits(ids):
    chance = random.Random(1)
    weights = list(accumulate(1 / rank for rank in range(1, len(ids) + 1)))
    names = [chance.randbytes(6).hex() for _ in range(PEOPLE)]
    files = defaultdict(bytes)
    days = (date.today() - timedelta(age) for age in range(365, 0, -1))
    for day in (day for day in days if day.weekday() < 5):
        for name in names:
            drawn = chance.choices(ids, cum_weights=weights, k=SHOWN_PER_DAY + ASKED_PER_DAY)
            shown, asked = drawn[:SHOWN_PER_DAY], drawn[SHOWN_PER_DAY:]
            uses = {"shown": shown, "held": shown[::10], "overridden": shown[::20], "asked": asked}
            counts = Counts((str(day), entry_id, kind) for kind, used in uses.items() for entry_id in used)
            path = f"{USAGE}/{day:%Y-%m}/{name}.yaml"
            files[path] += format_counts(counts)
            person = f"{name} <{name}@example.com> {int(time.mktime(day.timetuple()))} +0000"
            head = (
                f"commit refs/heads/main\ncommitter {person}\ndata {len(SHARE_SUBJECT)}\n{SHARE_SUBJECT}\n"
                f"M 100644 inline {path}\ndata {len(files[path])}\n"
            )
            yield head.encode() + files[path] + b"\n"
