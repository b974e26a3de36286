"""The commits that a report of a regression suspects, as in "this fails since 8.4"."""

import re

from gitjournal.codebase.history.commit_index import History
from gitjournal.git import code_log

_MAX_SUSPECTS = 5_000
_SINCE = re.compile(
    r"\b(?:since|after|as of|(?:upgrad|updat)\w+ (?:to|from)|(?:worked|fine|broke|broken|regress\w+) (?:in|with|from))"
    r" (?:[\w-]{1,30} ){0,3}?v?(\d{1,4}(?:\.\d{1,4}){1,3})\b",
    re.IGNORECASE,
)
_REGRESSION = re.compile(r"\b(?:regress(?:ion|ed)|used to work|stopped working)\b", re.IGNORECASE)
_TAG_VERSION = re.compile(r"\D*(\d+(?:[._]\d+)+)")


def suspected_commits(history: History, prompt: str) -> set[int]:
    """The numbers of the commits in and after the release that the prompt blames, which by default is the last."""
    checkout, tag = history.index.checkout, None
    if versions := [_version(text) for text in _SINCE.findall(prompt)]:
        names = checkout.lookup("for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags").split()
        tags = {_version(match[1]): name for name in names if (match := _TAG_VERSION.fullmatch(name))}
        tag = next((f"refs/tags/{tags[version]}" for version in versions if version in tags), None)
    if not tag and _REGRESSION.search(prompt):
        tag = code_log.last_tag(checkout, history.head)
    if not tag:
        return set()
    # What fails since 8.4 was most often broken on the way to 8.4.
    start = code_log.last_tag(checkout, f"{tag}^") or tag
    hashes = checkout.rev_list(f"--max-count={_MAX_SUSPECTS}", f"{start}..{history.head}")
    return set(history.store.numbers_of(hashes).values())


def _version(text: str) -> str:
    """The same for `8.4` and `8_4_0`."""
    return re.sub(r"(?:\.0)+$", "", text.replace("_", "."))
