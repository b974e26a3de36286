"""Turns stored text into safe HTML: formatting, summaries, search highlights and diffs.

Text is shown as typed, which a Markdown parser cannot do: it reads stars, underscores, backslashes, indentation and
`>` as syntax. Only code, links, headings, tables and bold hide their marks. A list keeps its markers.
"""

import re
from collections.abc import Collection
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple
from urllib.parse import unquote, urlencode

from markupsafe import Markup, escape

from gitjournal.catalog.entries import Entry
from gitjournal.records.diff import edits
from gitjournal.records.limits import MAX_CONTENT_CHARACTERS, MAX_LINK_CHARACTERS
from gitjournal.records.text import excerpt
from gitjournal.search.query import Query
from gitjournal.search.words import word_pattern

# How each kind of block starts. A single `#` is a heading only as the title, since it also starts a comment.
_MARKER = r"[ \t]*+(?:[-+*]|\d++[.)]) ++"
_FENCE = rf"(?:{_MARKER}|[ \t]*+)```++[^`\n]*+$"
_HEADING = r"(?:#{2,6} ++|\A# ++(?=[^\W\d_a-z]))(?=.+(?<!#)$)"
_TABLE = r"(?=.*\|).*+\n(?=.*\|)[ |]*+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *$"
_ITEM = rf"{_MARKER}(?![-+*]\s|$)"
_NEXT_LINE = rf"\n(?![ \t]*+$|{_FENCE}|{_HEADING}|{_TABLE}|{_ITEM})"
# Each pattern's last group names the kind of block, and holds its text.
_BLOCKS = (
    rf"(?={_FENCE})(?P<indent>[^`]*+)(?P<ticks>`++)(?P<info>.*+)\n"
    r"(?P<fenced>(?s:.*?))(?:^[ \t]*+(?P=ticks)`*+[ \t]*+$|\Z)",
    rf"{_HEADING}(?P<heading>.+)",
    rf"(?P<table>{_TABLE}(?:{_NEXT_LINE}.*\|.*|\n\|.*)*)",
    # An item goes on after a blank line if the next one is indented.
    rf"(?P<marker>{_ITEM})(?P<task>\[[ xX]\] )?(?P<item>.*(?:(?:\n[ \t]*+(?=\n[ \t]))?{_NEXT_LINE}.*)*)",
    r"(?P<indented>(?: {4}|\t).*\S.*(?:\n(?: {4}|\t).*)*)",
    rf"(?=.*\S)(?P<paragraph>.*(?:{_NEXT_LINE}.*)*)",
)
_BLOCK = re.compile(rf"^(?:{'|'.join(_BLOCKS)})", re.MULTILINE)
# Only a file that was edited by hand is longer, and formatting it could take seconds.
_MAX_FORMATTED = 2 * MAX_CONTENT_CHARACTERS
_LANGUAGE = re.compile(r" ?[\w+#-]*\s*")
_CELL = re.compile(r"((?:\\\||`[^`\s][^`]{0,200}`(?!\w)|[^|])*+)\|")

_BOLD = r"""(?x:
    (?<![A-Za-z0-9*_\\)\]]) \*\* (?=[^\w\s*/]{0,2}\w|`|[^\0-\x7f])  # The stars begin a word,
    (?<!\bchar\ \*\*) (?<!\bint\ \*\*) (?<!\bvoid\ \*\*)  # which follows no C type
    (?![a-z_]\w{0,80}+(?:[,;)\[]|\((?!\))|\ =))  # and is no declared name or argument.
    (?P<bold>[^\s*`]{1,200}+(?=\*\*)|(?:`[^`]{1,200}`|[^*`]|\*(?!\*)){1,500}+(?!\*\*[A-Za-z]))
    (?<![\s/\\(\[{,=*]) (?<!\s\W) \*\* (?![*(_]|[-+.]?\d)  # They end one, unlike those of a glob or a power.
)"""
_IN_ADDRESS = r"""[^\s<>"`“”‘’…\u3000-\u303f\uff00-\uffef]"""
_MARKS = (
    # Code, but not `this' `quoting'.
    r"(?<!`)(?P<ticks>``?)(?!`|[^\s`][^`]*[\s(]`[\w-])(?P<code>(?s:.){1,2000}?)(?<!`)(?P=ticks)(?!`)",
    _BOLD,
    # A link, but not `handlers[0](self.event)`, and a bare address.
    r"(?<![A-Za-z0-9_\]])\[(?=\s*[^\s\]])(?P<label>[^\[\]]{1,500})\]\((?P<target>(?:[^\s()]|\([^\s()]*\))+)\)",
    rf"(?<![A-Za-z0-9])(?P<address>(?i:https?)://\w{_IN_ADDRESS}{{0,{MAX_LINK_CHARACTERS}}})",
)
_MARK = re.compile("|".join(_MARKS))
_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
# A path has a folder or an extension, and no scheme or host.
_RELATIVE = re.compile(r"(?!//)(?=[^:#?]*(?:/|\.\w))[^:#?]*(?:[#?].*|:\d+(?:-\d+)?)?")
_ENTRY_ADDRESS = re.compile(r"/?entries/(\d+)")

_MAX_TITLE = 140
_SHORT_TITLE = 60
_SUMMARY_CHARACTERS = 420
_FIRST_SENTENCE = re.compile(rf".{{12,{_MAX_TITLE}}}?(?:[.?!](?= [^a-z])|[。？！])")

_DIFF_PIECE = re.compile(r"[0-9A-Za-zÀ-ɏͰ-ӿ_]+|\s+|.")
# A page compares many pairs of texts, so the work for each is limited by its length.
_STEPS_PER_PIECE = 40


class Article(NamedTuple):
    title: Markup
    """Empty unless the first line can serve as a title."""
    body: Markup


class Summary(NamedTuple):
    title: str
    rest: str


def is_linkable(url: str) -> bool:
    return _LINKABLE.match(url) is not None


def markdown(text: str, space: str | None = None) -> Markup:
    """Render a text. Relative links point to file pages in this space."""
    if len(text) > _MAX_FORMATTED:
        return _code_block(text)
    return _render(_blocks(text), space)


def article(text: str, space: str | None = None) -> Article:
    blocks = _blocks(text) if len(text) <= _MAX_FORMATTED else []
    line = (blocks[0]["heading"] or blocks[0]["paragraph"]) if blocks else None
    if line and len(line) <= _MAX_TITLE and "\n" not in line:
        return Article(_inline(line, space), _render(blocks[1:], space))
    return Article(Markup(), markdown(text, space))


def _blocks(text: str) -> list[re.Match[str]]:
    return list(_BLOCK.finditer(re.sub(r"\r\n?", "\n", text)))


def _render(blocks: list[re.Match[str]], space: str | None) -> Markup:
    parts = []
    for kind, run in groupby(blocks, attrgetter("lastgroup")):
        html = Markup("\n").join(_render_block(block, space) for block in run)
        parts.append(Markup("<ul>{}</ul>\n" if kind == "item" else "{}\n").format(html))
    return Markup().join(parts)


def _render_block(block: re.Match[str], space: str | None) -> Markup:
    text = block[block.lastgroup or 0]
    match block.lastgroup:
        case "indented":
            return _code_block(text)
        case "fenced":
            return _fenced_block(block)
        case "heading":
            return Markup("<h{0}>{1}</h{0}>").format(
                3 if block[0].startswith("###") else 2, _inline(text, space)
            )
        case "table":
            return _table(text, space)
        case "item":
            # The layout indents the item's further lines.
            text = text.replace("\n" + " " * len(block["marker"]), "\n")
            task = Markup('<span class="checkbox{}">{}</span>').format(
                "" if block["task"] == "[ ] " else " checked", block["task"]
            )
            return Markup("<li><span>{}{}</span><p>{}</p></li>").format(
                block["marker"], task if block["task"] else "", _inline(text, space)
            )
    return Markup("<p>{}</p>").format(_inline(text, space))


def _code_block(text: str) -> Markup:
    return Markup("<pre><code>{}</code></pre>").format(text)


def _fenced_block(block: re.Match[str]) -> Markup:
    """Render code without the indentation of its fence. A list marker, or more than a language, is still shown."""
    code = re.sub(rf"(?m)^[ \t]{{0,{len(block['indent'])}}}", "", block["fenced"])
    if not _LANGUAGE.fullmatch(block["info"]):
        code = f"{block['info']}\n{code}"
    if marker := block["indent"].strip():
        return Markup("<ul><li><span>{} </span>{}</li></ul>").format(marker, _code_block(code))
    return _code_block(code)


def _table(text: str, space: str | None) -> Markup:
    header, rule, *lines = text.split("\n")
    alignments = [
        ' class="center"' if cell[0] == cell[-1] == ":" else ' class="right"' if cell[-1] == ":" else ""
        for cell in re.findall("[-:]+", rule)
    ]

    def row(line: str, tag: str) -> str:
        cells = _CELL.findall(re.sub(r"^\||(?<!\\)\|$", "", line.strip()) + " |")
        # A bar beyond the last column is text, as in a shell pipeline.
        last = len(alignments) - 1
        cells[last:] = ["|".join(cells[last:])]
        texts = (_inline(cell.strip().replace(r"\|", "|"), space) for cell in cells)
        html = (f"<{tag}{align}>{text}</{tag}>" for align, text in zip(alignments, texts, strict=False))
        return f"<tr>{' '.join(html)}</tr>"

    rows = "\n".join([row(header, "th"), *(row(line, "td") for line in lines)])
    return Markup(f"<table>{rows}</table>")


def _inline(text: str, space: str | None, *, is_label: bool = False) -> Markup:
    parts, end = [], 0
    for mark in _MARK.finditer(text):
        if mark["code"]:
            html = Markup("<code>{}</code>").format(mark["code"])
        elif mark["bold"]:
            html = Markup("<strong>{}</strong>").format(_inline(mark["bold"], space, is_label=is_label))
        elif mark["address"] and not is_label:
            address = _strip_trailing_punctuation(mark[0])
            html = Markup('<a href="{0}">{0}</a>{1}').format(address, mark[0].removeprefix(address))
        elif (target := mark["target"]) and (is_linkable(target) or _RELATIVE.fullmatch(target)):
            url = target if is_linkable(target) else _console_url(target, space)
            html = Markup('<a href="{}">{}</a>').format(url, _inline(mark["label"], space, is_label=True))
        else:
            continue
        parts += [text[end : mark.start()], html]
        end = mark.end()
    return Markup().join([*parts, text[end:]])


def _strip_trailing_punctuation(address: str) -> str:
    """Remove the sentence's punctuation and unmatched closing brackets from the end of a URL."""
    unmatched = {close: address.count(close) - address.count(opening) for opening, close in ("()", "[]")}
    while address[-1] in ".,:;!?'*~" or unmatched.get(address[-1], 0) > 0:
        unmatched[address[-1]] = unmatched.get(address[-1], 0) - 1
        address = address[:-1]
    return address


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
    """Return the start of the text without the marks that formatting hides."""
    text = text.strip()
    start = text[:_SUMMARY_CHARACTERS]
    lines = (Markup(re.sub("<[^>]*>", "", _render_block(block, None))).unescape() for block in _blocks(start))
    return ("\n".join(line.strip() for line in lines).strip() or start) + ("…" if start != text else "")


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
