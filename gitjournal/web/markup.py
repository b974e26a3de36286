"""Turns stored text into safe HTML: Markdown, summaries, search highlights and diffs.

Text is shown as typed. Only marks that prose does not contain by accident are read as Markdown: bold, code, links,
headings and tables. A list is laid out as one, and keeps its markers. Bold hides its stars only around one word,
because stars around more may be code, as in `char **argv, char** envp`.
"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import unquote, urlencode

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from gitjournal.catalog.entries import Entry
from gitjournal.records import limits
from gitjournal.records.diff import edits
from gitjournal.records.text import excerpt
from gitjournal.search.query import Query
from gitjournal.search.words import word_pattern

_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
# A path has a folder or an extension, and no scheme or host.
_RELATIVE = re.compile(r"(?!//)[^:#?]*(?:/|\.\w)[^:#?]*(?:[#?].*|:\d+(?:-\d+)?)?")
_MAX_STEPS = 10_000
_MAX_NESTING = 20
_MAX_PARSED = limits.MAX_CONTENT_CHARACTERS * 2
_BOLD = re.compile(
    r"""(?<![A-Za-z0-9*_\\)\]])\*\*(?:  # The stars begin a word.
    (?P<word>(?:-{0,2}\w(?:[\w-]{0,200}\w)?|`[^`]{1,200}`)[.:!?。：！？]?)  # They wrap that word,
    \*\*(?![*(_]|[-+.]?\d)  # and are no power.
    |(?![\s*/]|[^*,;=(]{0,500}[,;=(][^*]{0,500}\*\*[ ]?[\w)])  # Or they are no glob or declaration,
    (?:`[^`]{1,200}`|[^*`]|\*(?!\*)){1,500}(?<![\s/(,])\*\*)  # and wrap a phrase.""",
    re.VERBOSE,
)
# The first character of `a[0](b.c)`, of brackets with no label or more than a target, and of `this' `quoting'.
_NOT_A_MARK = re.compile(
    r"(?<=[A-Za-z0-9_\]])\[|\[(?!\s*[^\s\]][^\]]{0,500}\]\(\S+\))|`(?=[^\s`][^`]*[\s(]`[\w-])"
)
_HEADING = re.compile(r"##+ +\S.*(?<!#)|# +[^\W\d_a-z].*(?<!#)")
_FENCE = re.compile(r"```+ ?[\w+#-]*")
_LIST_ITEM = re.compile(r"(?:[-+*]|\d+[.)])\s+(?![-+*]\s)\S.*")
_CELL_SEPARATOR = re.compile(r"(?<!\\)\|")
_SCHEME_AT_END = re.compile(r"(?<![a-z0-9])https?\Z", re.IGNORECASE)
_REST_OF_ADDRESS = re.compile(
    rf"""://\w[^\s<>"`“”‘’…\u3000-\u303f\uff00-\uffef]{{0,{limits.MAX_LINK_CHARACTERS}}}"""
)
_BlockRule = Callable[[StateBlock, int, int, bool], bool]

_ENTRY_ADDRESS = re.compile(r"/?entries/(\d+)")
_MAX_TITLE = 140
_SUMMARY_CHARACTERS = 420
_FIRST_SENTENCE = re.compile(rf".{{12,{_MAX_TITLE}}}?(?:[.?!](?= [^a-z])|[。？！])")
_SHORT_TITLE = 60

_DIFF_PIECE = re.compile(r"[0-9A-Za-zÀ-ɏͰ-ӿ_]+|\s+|.")
# A page compares many pairs of texts, so the work for each is limited by its length.
_STEPS_PER_PIECE = 40


def is_linkable(url: str) -> bool:
    return _LINKABLE.match(url) is not None


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_linkable(url) or _RELATIVE.fullmatch(url) is not None


def _bold(state: StateInline, silent: bool) -> bool:
    if not (match := _BOLD.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("strong_open", "strong", 1)
        outer_end, state.pos, state.posMax = state.posMax, match.start() + 2, match.end() - 2
        stars = "" if match["word"] else "**"
        state.pending += stars
        state.md.inline.tokenize(state)
        state.pending += stars
        state.posMax = outer_end
        state.push("strong_close", "strong", -1)
    state.pos = match.end()
    return True


def _not_a_mark(state: StateInline, silent: bool) -> bool:
    if silent or not _NOT_A_MARK.match(state.src, state.pos):
        return False
    state.pending += state.src[state.pos]
    state.pos += 1
    return True


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Link a bare URL. The parser calls this at the colon, after it has consumed the scheme as text."""
    scheme = None if silent or state.linkLevel else _SCHEME_AT_END.search(state.pending[-6:])
    if not scheme or not (rest := _REST_OF_ADDRESS.match(state.src, state.pos, state.posMax)):
        return False
    address = _strip_trailing_punctuation(scheme[0] + rest[0])
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(address)}
    state.push("text", "", 0).content = address
    state.push("link_close", "a", -1)
    state.pos += len(address) - len(scheme[0])
    return True


def _strip_trailing_punctuation(address: str) -> str:
    """Remove the sentence's punctuation and unmatched closing brackets from the end of a URL."""
    unmatched = {close: address.count(close) - address.count(opening) for opening, close in ("()", "[]")}
    while address[-1] in ".,:;!?'*~" or unmatched.get(address[-1], 0) > 0:
        unmatched[address[-1]] = unmatched.get(address[-1], 0) - 1
        address = address[:-1]
    return address


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _only_at(pattern: re.Pattern[str], rule: _BlockRule) -> _BlockRule:
    """Restrict one of the parser's rules to the lines that match. A single `#` is only for the title."""

    def restricted(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        line = _line(state, start)
        is_comment = line.startswith("# ") and bool(start or state.level)
        return not is_comment and bool(pattern.fullmatch(line)) and rule(state, start, end, silent)

    return restricted


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table ends before a row of another width, since the parser would drop its extra cells."""

    def width(number: int) -> int:
        return len(_CELL_SEPARATOR.split(_line(state, number).removeprefix("|").removesuffix("|")))

    if not rules_block.table(state, start, end, True):
        return False
    columns = width(start)
    end = next((row for row in range(start + 2, end) if _count_step(state) or width(row) != columns), end)
    return rules_block.table(state, start, end, silent)


class _TooManySteps(Exception):
    """Aborts the parsing of a text that is too complex."""


def _count_step(state: StateBlock | StateInline, *_: object) -> bool:
    """Enforce the step limit. This parser rule runs first and never matches."""
    state.env["steps"] += 1
    # Beyond its own limit of nesting, the parser would drop the text.
    if state.env["steps"] > _MAX_STEPS or state.level > _MAX_NESTING:
        raise _TooManySteps
    return False


_MARKDOWN = _Markdown("zero", {"maxNesting": _MAX_NESTING + 4})
_MARKDOWN.enable(["table", "code", "fence", "list", "heading", "backticks", "link"])
_MARKDOWN.block.ruler.at("table", _table, {"alt": ["paragraph"]})
_MARKDOWN.block.ruler.at("fence", _only_at(_FENCE, rules_block.fence), {"alt": ["paragraph", "list"]})
_MARKDOWN.block.ruler.at("list", _only_at(_LIST_ITEM, rules_block.list_block), {"alt": ["paragraph"]})
_MARKDOWN.block.ruler.at("heading", _only_at(_HEADING, rules_block.heading), {"alt": ["paragraph"]})
_MARKDOWN.block.ruler.before("table", "count", _count_step)
_MARKDOWN.inline.ruler.before("text", "count", _count_step)
for _rule in (_not_a_mark, _bold, _bare_address):
    _MARKDOWN.inline.ruler.before("backticks", _rule.__name__, _rule)


def _parse(text: str) -> list[Token]:
    """Parse Markdown. Text that is too long or complex becomes one code block."""
    if len(text) <= _MAX_PARSED:
        with suppress(_TooManySteps):
            return list(_adjusted(_MARKDOWN.parse(text, {"steps": 0})))
    return [Token("code_block", "code", 0, content=text, block=True)]


def _adjusted(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        # Paragraphs keep their line breaks and indentation, in a list too.
        token.hidden = False
        if token.tag == "h1":
            token.tag = "h2"
        # The content security policy allows no style attribute.
        if alignment := token.attrs.pop("style", None):
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        yield token
        if token.type == "list_item_open":
            yield Token("text", "", 0, content=f"{token.info}{token.markup} ")


class Article(NamedTuple):
    title: Markup
    """Empty unless the first line can serve as a title."""
    body: Markup


class Summary(NamedTuple):
    title: str
    rest: str


def markdown(text: str, space: str | None = None) -> Markup:
    """Render Markdown. Relative links point to file pages in this space."""
    return _render(_parse(text), space)


def article(text: str, space: str | None = None) -> Article:
    tokens = _parse(text)
    if tokens and tokens[0].type in ("heading_open", "paragraph_open"):
        line = tokens[1].content
        if len(line) <= _MAX_TITLE and "\n" not in line:
            return Article(_render(tokens[1:2], space), _render(tokens[3:], space))
    return Article(Markup(), _render(tokens, space))


def _render(tokens: list[Token], space: str | None) -> Markup:
    for part in (part for token in tokens for part in token.children or ()):
        if part.type == "link_open" and not is_linkable(target := str(part.attrs["href"])):
            part.attrs["href"] = _console_url(target, space)
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _console_url(target: str, space: str | None) -> str:
    query = {"space": space} if space else {}
    if entry := _ENTRY_ADDRESS.fullmatch(target):
        return f"/entries/{entry[1]}?{urlencode(query)}".removesuffix("?")
    path, _, anchor = target.partition("#")
    path = unquote(path.partition("?")[0]).lstrip("/")
    lines = f"#{anchor}" if re.fullmatch(r"L\d+(-L?\d+)?", anchor) else ""
    return f"/files?{urlencode(query | {'path': path + lines})}{lines.partition('-')[0]}"


def backticked(message: str) -> Markup:
    """Render the backticks in one of our messages as code. It may quote user text, so it is not Markdown."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def summary(text: str) -> Summary:
    first, _, rest = plain(text).partition("\n")
    if len(first) > _MAX_TITLE and (sentence := _FIRST_SENTENCE.match(first)):
        return Summary(sentence[0], f"{first[sentence.end() :]} {rest}".strip())
    return Summary(first, rest)


def short_title(entry: Entry) -> str:
    return excerpt(summary(entry.record.content).title, _SHORT_TITLE) or str(entry.id)


def plain(text: str) -> str:
    """Return the start of the text without Markdown syntax."""
    start = text.strip()
    return _plain(start[:_SUMMARY_CHARACTERS]) + ("…" if len(start) > _SUMMARY_CHARACTERS else "")


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    lines = (
        f"{token.content.strip()} "
        if token.type == "text"
        else "".join(part.content for part in token.children or [token]).strip() + "\n"
        for token in _parse(text)
        if token.content
    )
    return "".join(lines).strip() or text


def highlighted(text: str, query: str) -> Markup:
    query_terms_in = Query.parse(query).matcher(text)
    pieces, end = [], 0
    for word in word_pattern().finditer(text) if query else ():
        if terms := query_terms_in(word[0]):
            pattern = _unspaced_pattern(terms) if word["unspaced"] else ".+"
            for match in re.compile(pattern).finditer(text, *word.span()):
                pieces += [escape(text[end : match.start()]), Markup("<mark>{}</mark>").format(match[0])]
                end = match.end()
    return Markup().join([*pieces, text[end:]])


def _unspaced_pattern(terms: Collection[str]) -> str:
    """In a script without spaces a "word" is a whole clause, and its terms overlap by a character."""
    starts = "|".join(map(re.escape, terms))
    ends = "".join(f"|(?<={re.escape(term[0])}){re.escape(term[1])}" for term in terms if len(term) == 2)
    return f"(?={starts})(?:(?={starts}).{ends})+"


def mark_differences(text: str, other: str) -> Markup:
    """Return `text` as HTML, with the words that `other` lacks highlighted."""
    ours, theirs = _DIFF_PIECE.findall(text), _DIFF_PIECE.findall(other)
    is_changed = [False] * len(ours)
    for span in edits(ours, theirs, _STEPS_PER_PIECE * (len(ours) + len(theirs))):
        old, new = ours[span.old_start : span.old_end], theirs[span.new_start : span.new_end]
        differs = [piece != other_piece for piece, other_piece in zip(old, new, strict=False)]
        # Repetitive text defeats the diff search, but its pieces may still line up.
        lines_up = len(old) == len(new) and 4 * sum(differs) < len(old)
        is_changed[span.old_start : span.old_end] = differs if lines_up else [True] * len(old)
    # A space between two changed words belongs to the change.
    for index in range(1, len(ours) - 1):
        is_changed[index] |= ours[index] == " " and is_changed[index - 1] and is_changed[index + 1]
    return Markup().join(
        Markup("<mark>{}</mark>" if changed else "{}").format("".join(piece for _, piece in run))
        for changed, run in groupby(zip(is_changed, ours, strict=True), itemgetter(0))
    )
