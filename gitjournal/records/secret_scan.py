"""Finds keys, tokens and passwords in text, to keep them out of git history.

Every pattern takes linear time: a repeat is bounded, or nothing after it can fail, or it cannot run past the
place where the next match could begin.
"""

import binascii
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

REDACTED = "[redacted]"


# Patterns stay text until needed, and `re` caches them: most messages need none, and importing stays cheap.
_PLACEHOLDER = r"(?i)example|placeholder|redacted|changeme|your[_-]|[_-]here\b|x{6}|0{12}|\.\.\.(?!$)"
_TEMPLATE = (
    r"^[<{\[]|[>}\](]$|…|\.\.\.|\$[({]|^\$[A-Za-z_]+\d?$|^%\w+%?$|^%\(|^[A-Z]+(?:_[A-Z0-9]+)+$|^[*xX.•#_-]+$"
)
_EXAMPLE_PASSWORD = (
    r"(?i)(?:my|the|some|your|user|db|app)?[_-]?"
    r"(?:p|pw|pwd|pass|passwd|passw[o0]rd|p(?:@|%40)ss(?:w[o0]rd)?|s[e3]cr[e3]t|token|key|test|foo|bar|baz"
    r"|admin|root|guest|postgres|hunter|x-oauth-basic)\d{0,3}"
)
_UUID_OR_COMMIT = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{40}"
_PRIVATE_KEY = (
    r"(?s)(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?!-----).){0,300}?[A-Za-z0-9+/]{40}"
    # To the closing line or, when the paste was cut short, to the last line of base64.
    r"(?:(?:(?!-----).)*+-----END [A-Z0-9 ]{0,50}-----|[\w+/=]*+(?:(?:[\s>]|\\[rn]){1,40}+[\w+/=]{16,}+)*+))"
)
_ASSIGNMENT = (
    r"(?i)(?:pass(?:word|wd|phrase)|[_;]pwd|_pass|secret|token|(?:api|access|secret|private|auth)[_ -]?key)"
    r"""[\\"'`*]{0,3}[ \t]{0,40}(?::=|=>|[:=])[ \t*]{0,40}[\\"'`]{0,2}"""
    # An unquoted value ends at punctuation. A function call keeps its `(`, which marks it as no secret.
    r"""((?<=["'`])[^\s\\"'`]{10,}|[^\s\\"'`,;()]{10,}\(?)"""
)


class SecretMatch(NamedTuple):
    """The location of a secret, without its text. `line` counts from 1; `text[start:end]` is the secret."""

    kind: str
    line: int
    start: int
    end: int


def _is_not_placeholder(value: str) -> bool:
    return len(set(value)) >= 8 and not re.search(_PLACEHOLDER, value)


def _is_password(value: str) -> bool:
    return not (
        re.search(_PLACEHOLDER, value)
        or re.search(_TEMPLATE, value)
        or re.fullmatch(_EXAMPLE_PASSWORD, value)
    )


def _looks_random(value: str) -> bool:
    """Whether the value switches between character classes more often than names and words do."""
    switches = sum(
        char.isdigit() != following.isdigit()
        or char in "!#$%&*+?@^~"
        or (char.islower() and following.isupper())
        for char, following in pairwise(value)
    )
    word_characters = sum(map(len, re.findall(r"[A-Z]?[a-z]{4,}|(?<![^_-])[A-Z]{4,}", value)))
    return switches >= max(3, len(value) / 8) and (
        word_characters < len(value) / 2 or switches > len(value) / 4
    )


def _is_generated(value: str) -> bool:
    return _is_not_placeholder(value) and _looks_random(value)


def _is_assigned_secret(value: str) -> bool:
    return _is_password(value) and _is_generated(value) and not re.fullmatch(_UUID_OR_COMMIT, value)


def _is_basic_login(value: str) -> bool:
    try:
        user, _, password = binascii.a2b_base64(value + "==").decode().partition(":")
    except (binascii.Error, UnicodeDecodeError):
        return False
    return _is_password(password) if password else _is_generated(user)


class _Rule(NamedTuple):
    kind: str
    # Lower case, with no spaces. The pattern is tried only on text that holds one of them.
    keywords: tuple[str, ...]
    pattern: str  # Its one group is the secret.
    is_secret: Callable[[str], bool] = _is_not_placeholder


def _token(pattern: str) -> str:
    """A pattern that matches at the start of a word, which in pasted JSON may follow an escaped line break."""
    return rf"(?:(?<![A-Za-z0-9])|(?<=\\n))({pattern})"


# If two rules match at the same position, the first gives the kind.
_RULES = (
    _Rule("a private key", ("-----begin",), _PRIVATE_KEY, bool),
    _Rule("an AWS access key", ("akia", "asia"), _token(r"A[KS]IA[A-Z0-9]{16}\b")),
    _Rule(
        "an AWS secret key",
        ("secret",),
        r"""(?i)(?:aws_secret_key|secret[_ ]?access[_ ]?key)[\s\\"':=]{1,40}([a-z0-9+/]{40,})""",
    ),
    _Rule(
        "a GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        _token(r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}|ghs_\d{1,20}_eyJ[\w.-]{30,}"),
    ),
    _Rule(
        "a GitLab token",
        ("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glagent-"),
        _token(r"gl(?:pat|dt|rt|ptt|cbt|oas|agent)-[\w-]{20,}(?:\.[\w-]+)*"),
        _is_generated,
    ),
    _Rule("a Slack token", ("xox", "xapp-"), _token(r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{20,}")),
    _Rule(
        "a Slack webhook",
        ("hooks.slack.com",),
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{30,})",
    ),
    _Rule(
        "a Stripe key",
        ("k_live_", "k_test_", "whsec_"),
        _token(r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{24,}"),
    ),
    _Rule("an Anthropic key", ("sk-ant-",), _token(r"sk-ant-[\w-]{40,}"), _is_generated),
    _Rule("an OpenAI key", ("sk-",), _token(r"sk-[\w-]{40,}"), _is_generated),
    _Rule(
        "a Google credential",
        ("aiza", "gocspx-", "ya29."),
        _token(r"AIza[\w-]{35,}|GOCSPX-[\w-]{28,}|ya29\.[\w.-]{40,}"),
    ),
    _Rule("an npm token", ("npm_",), _token(r"npm_[A-Za-z0-9]{36,}")),
    _Rule("a PyPI token", ("pypi-age",), _token(r"pypi-AgE[\w-]{50,}")),
    _Rule("a Hugging Face token", ("hf_",), _token(r"hf_[A-Za-z0-9]{34,}")),
    _Rule("a SendGrid key", ("sg.",), _token(r"SG\.[\w-]{22}\.[\w-]{43,}")),
    _Rule(
        "an Azure access key",
        ("accountkey=", "sharedaccesskey="),
        r"(?i)(?:account|sharedaccess)key=([a-z0-9+/]{43,}=*)",
    ),
    _Rule(
        "a JSON web token", (".eyj",), r"(?:(?<![\w-])|(?<=\\n))(eyJ[\w-]{10,}+\.eyJ[\w-]{4,}+\.[\w-]{20,})"
    ),
    _Rule("a bearer token", ("bearer",), r"(?i)bearer[ \t]{1,9}([\w.~+/-]{16,}=*)", _is_generated),
    _Rule(
        "a password in an Authorization header",
        ("authorization",),
        r"""(?i)authorization[\s\\"'\]:=,]{1,20}basic[ \t]{1,9}([a-z0-9+/]{8,}=*)""",
        _is_basic_login,
    ),
    # The last @ ends the password. Digits and then punctuation are a port.
    _Rule(
        "a password in a URL",
        ("://",),
        r"""://(?![^\s/:]{0,200}+:\d{1,5}[?#,;)])[^\s/:?#"]{0,200}+:([^\s/"`]{3,2000})@(?=[\w\[$<{])""",
        _is_password,
    ),
    _Rule("a password or key", ("pass", "pwd", "secret", "token", "key"), _ASSIGNMENT, _is_assigned_secret),
)
_KEYWORDS = {keyword for rule in _RULES for keyword in rule.keywords}


def has_keyword(text: str) -> bool:
    """A quick test. If it fails, the text has no secret, however its white space is changed."""
    return any(map(text.lower().__contains__, _KEYWORDS))


def _matching_spans(text: str) -> Iterator[tuple[int, int, str]]:
    lowered = text.lower()
    for kind, keywords, pattern, is_secret in _RULES:
        for keyword in keywords:
            if keyword in lowered:
                matches = re.finditer(pattern, text, re.ASCII)
                yield from ((*match.span(1), kind) for match in matches if is_secret(match[1]))
                break


def find_secrets(text: str) -> list[SecretMatch]:
    """The secrets in `text`, in order. Those that overlap count as one."""
    findings: list[SecretMatch] = []
    line = 1
    lines_counted_to = 0
    for start, end, kind in sorted(_matching_spans(text), key=lambda span: span[0]):
        if findings and start < findings[-1].end:
            findings[-1] = findings[-1]._replace(end=max(end, findings[-1].end))
            continue
        line += text.count("\n", lines_counted_to, start)
        lines_counted_to = start
        findings.append(SecretMatch(kind, line, start, end))
    return findings


def redact(text: str) -> str:
    """The text with `REDACTED` in place of each secret."""
    safe_pieces = []
    position = 0
    for finding in find_secrets(text):
        safe_pieces.append(text[position : finding.start])
        position = finding.end
    return REDACTED.join([*safe_pieces, text[position:]])
