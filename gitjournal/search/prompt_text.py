"""Finds what a prompt is about, among the templates, version lists and stack frames that come with a pasted report."""

import re

from gitjournal.search.words import detect_language

_MAX_LINE = 600
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|\{(?:code|noformat|color|quote)[^}\n]*\}|```\w*|https?://[^\s/]+", re.DOTALL
)
_STACK_FRAME = r"""
    File\ ".*",\ line\ \d+.* | Traceback\ \(most\ recent.* | .*\ in\ [\w<>]+\(.*\)
    | at\ \S+(?:\ \S+)?\ ?\(.*\) | at\ \S+:\d+ | \#\d+\ +0x.* | \.\.\.\ \d+\ more | -*>?\ ?\d+\ {4,}.*
"""
_VERSION = r"""
    (?:[-*+]\ )? (?:[\w.()/*`-]++[ :=]++){0,3} v?\d+\.\d+\S* (?:\ [(\[].*)?
    | (?:[-*+]\ )? (?:User.Agent|Build\ identifier|OS|Platform|Operating\ system|[\w ]{0,20}version)\**\ ?:.*
"""
_TEMPLATE = r"""
    (?:\#{1,6}|h\d\.)\ (?:\S++\ ?){1,5} | \*\*[^*]{1,50}\*\*:? | [-*]\ \[[ x]\].* | _No\ response_
    | (?:steps\ to\ reproduce|(?:actual|expected)\ \w+|description|environment|reproducible):?
"""
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f]")
_MAX_SHARE_NOT_LATIN = 0.1
_BOILERPLATE = re.compile("|".join([_STACK_FRAME, _VERSION, _TEMPLATE]), re.VERBOSE | re.IGNORECASE)


def is_english(text: str) -> bool:
    """Whether nothing suggests another language. An English model finds any two German texts alike."""
    is_latin = len(_NOT_LATIN.findall(text)) <= _MAX_SHARE_NOT_LATIN * len(text)
    return is_latin and not detect_language(text.split()).languages


def essential_text(text: str) -> str:
    """The distinct lines that are not boilerplate. The first line is always kept, since it is often a title."""
    lines = [line for line in dict.fromkeys(map(str.strip, _MARKUP.sub(" ", text).splitlines())) if line]
    rest = [line for line in lines[1:] if len(line) > _MAX_LINE or not _BOILERPLATE.fullmatch(line)]
    return "\n".join(lines[:1] + rest)
