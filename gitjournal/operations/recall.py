"""The tools that ask what the team has recorded about a topic or some files."""

from typing import Annotated

from gitjournal.calls.arguments import Arg, Limit, Offset, ReviewedOnly
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import operation
from gitjournal.calls.entry_view import EntryPage
from gitjournal.calls.searching import AsOf
from gitjournal.codebase.position import parse_moment
from gitjournal.errors import InvalidInput
from gitjournal.recall.answer import DEFAULT_LIMIT, Recalled, best_results, entries_for_files
from gitjournal.recall.sources import SOURCES
from gitjournal.records import limits


@operation("team_recall", "team")
def recall(
    call: Call,
    query: Annotated[
        str | None, Arg("The task, question, command or error output.", maximum=limits.MAX_PASTED_CHARACTERS)
    ] = None,
    paths: Annotated[list[str] | None, Arg("Files in hand, such as src/pay.py or src/pay.py:10-24.")] = None,
    limit: Annotated[int, Arg("How many to give.", minimum=1, maximum=50)] = DEFAULT_LIMIT,
    as_of: AsOf = None,
) -> Recalled:
    """Ask this first, before you decide, debug or edit: what the team's notes, decision records and commits say about
    a topic or files. It gives only what is current and relevant, so it may be empty."""
    if call.personal:
        raise InvalidInput(
            "Recall never gives personal notes.",
            "Leave out --personal, or use `gitjournal search --personal`.",
        )
    moment = parse_moment(as_of, call.context.checkout) if as_of else None
    answer = best_results(call, query, paths or (), limit, moment)
    if ids := [result["id"] for result in answer["results"] if isinstance(result["id"], int)]:
        call.count_use(asked=ids)
    return answer


@operation("recall_from_code", None)
def recall_from_code(
    call: Call, paths: Annotated[list[str], Arg("Files or lines.")], limit: Limit = DEFAULT_LIMIT
) -> Recalled:
    """The commits and decision records alone, for a page that lists all of a file's entries beside them."""
    return best_results(call, None, paths, limit, sources=[name for name in SOURCES if name != "journal"])


@operation("team_recall_for_files", "code")
def recall_for_files(
    call: Call,
    paths: Annotated[
        list[str] | None, Arg("Files or folders; omit for those changed on this branch.")
    ] = None,
    stale_only: Annotated[bool, Arg("Only entries whose cited code is gone or materially changed.")] = False,
    reviewed_only: ReviewedOnly = None,
    limit: Limit = 10,
    offset: Offset = 0,
) -> EntryPage:
    """List all entries that cite these files, with each citation's state, then those that mention them."""
    page = entries_for_files(
        call, paths or (), call.listed(reviewed_only), limit, offset, stale_only=stale_only
    )
    # A list of stale entries is read to repair them, and not to learn from them.
    if not stale_only:
        call.count_use(asked=[entry["id"] for entry in page["entries"]])
    return page
