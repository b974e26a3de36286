"""Every secret here is made up, and assembled as the test runs, so that no scanner flags this file."""

import base64
import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitjournal.errors import SecretDetected
from gitjournal.records.file_check import refuse_secrets
from gitjournal.records.secret_scan import SecretMatch, find_secrets, redact


def noise(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(length + seed).choices(alphabet, k=length))


def armour(edge, label):
    return f"-----{edge} {label}-----"


def private_key(label, headers=""):
    return (
        f"{armour('BEGIN', label)}\n{headers}{noise(64)}\n{noise(64, seed=1)}\nAb==\n{armour('END', label)}"
    )


def url(login):
    return "postgres:" + f"//{login}@db.internal:5432/shop"


def basic(login):
    return base64.b64encode(login.encode()).decode()


GITHUB = "ghp" + "_" + noise(36)
TOKENS = [
    *(("a private key", private_key(f"{kind}PRIVATE KEY")) for kind in ("", "RSA ", "EC ", "OPENSSH ")),
    ("a private key", private_key("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n")),
    ("a private key", private_key("PGP PRIVATE KEY BLOCK", "Version: 2\n\n")),
    *(("an AWS access key", f"{start}IA" + noise(16, string.ascii_uppercase)) for start in ("AK", "AS")),
    *(("a GitHub token", f"gh{letter}_{noise(36)}") for letter in "pousr"),
    ("a GitHub token", "github" + f"_pat_{noise(22)}_{noise(59)}"),
    ("a GitLab token", "gl" + f"pat-{noise(20)}"),
    ("a Slack token", "xo" + f"xb-{noise(12, string.digits)}-{noise(24)}"),
    ("a Stripe key", "sk" + f"_live_{noise(24)}"),
    ("an OpenAI key", "sk" + f"-proj-{noise(120)}"),
    ("an Anthropic key", "sk" + f"-ant-api03-{noise(93)}AA"),
    ("a Google credential", "AI" + f"za{noise(35)}"),
    ("an npm token", "npm" + f"_{noise(36)}"),
    ("a PyPI token", "pypi" + f"-AgE{noise(150)}"),
    ("a Hugging Face token", "hf" + f"_{noise(34, string.ascii_letters)}"),
    ("a SendGrid key", "SG" + f".{noise(22)}.{noise(43)}"),
    ("a JSON web token", "ey" + f"J{noise(30)}.eyJ{noise(50)}.{noise(43)}"),
]
IN_CONTEXT = [
    ("an AWS secret key", "aws_secret_access_key = {}", noise(40)),
    ("a Slack webhook", "https://hooks.slack.com/services/{}", f"T{noise(8)}/B{noise(8)}/{noise(24)}"),
    ("an Azure access key", "AccountName=shop;AccountKey={};Suffix=x", noise(86) + "=="),
    ("a bearer token", "curl -H 'Authorization: Bearer {}'", noise(32)),
    ("a password in an Authorization header", '"authorization": "Basic {}"', basic("ann:otter-lamp")),
    ("a password in a URL", url("ann:{}"), "otterlamp"),
    ("a password in a URL", url(":{}"), "ot@ter!9"),
    ("a password or key", "password = {}", noise(14)),
    ("a password or key", "DB_PASSWORD='{}'", noise(6) + "!#" + noise(7)),
    ("a password or key", '"apiKey": "{}",', noise(32, "0123456789abcdef")),
    ("a password or key", "**API key:** `{}`", noise(24)),
    ("a password or key", 'password: "{}"', "k(8;" + "Tq>v&" + noise(5)),
    ("a password or key", "client_secret: {}\r\n", noise(30)),
]


@pytest.mark.parametrize(("kind", "secret"), TOKENS, ids=[kind for kind, _ in TOKENS])
def test_a_token_is_redacted_however_it_is_pasted(kind, secret):
    for before, after in [("", ""), ("use `", "`."), ("token=", "\r\n"), ("密钥是", "。"), ("\ufeff", " ok")]:
        text = before + secret + after
        assert find_secrets(text) == [SecretMatch(kind, 1, len(before), len(before + secret))]
        assert redact(text) == f"{before}[redacted]{after}"
    assert redact(json.dumps(f"see\n{secret}\n")) == json.dumps("see\n[redacted]\n")


@pytest.mark.parametrize(("kind", "context", "secret"), IN_CONTEXT, ids=[row[1] for row in IN_CONTEXT])
def test_a_secret_known_by_its_context_is_redacted_in_place(kind, context, secret):
    assert [finding.kind for finding in find_secrets(context.format(secret))] == [kind]
    assert redact(context.format(secret)) == context.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        *(
            url(f"ann:{blank}")
            for blank in ("${TOKEN}", "$DB_PASS", "<password>", "xxx", "****", "{pw}", "%s")
        ),
        *(
            url(login)
            for login in ("user:pass", "user:password", "postgres:postgres", "git", "me:YOUR_TOKEN")
        ),
        "https://example.com:8080/@ann and http://localhost:3000?to=ann@example.com",
        "password = ${DB_PASSWORD_2024}, api_key: <your-key>, token: ${{ secrets.NPM_TOKEN }}",
        "password = settings.databasePassword; token = readOAuth2TokenV2(request)",
        "secret: prod-db-credentials-v2 and api_key = STRIPE_V2_API_KEY",
        "token: 3f2b8c1e-9d4a-4e7b-a1c5-6f0e2d9b7a43",
        f"Fixed the token: {noise(40, '0123456789abcdef')}",
        f"key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{noise(48)} ann@laptop",
        private_key("PUBLIC KEY"),
        f"{armour('BEGIN', 'PRIVATE KEY')}\n...\n{armour('END', 'PRIVATE KEY')}",
        "ghp" + "_" + "x" * 36,
        "AK" + "IAIOSFODNN7EXAMPLE",
        f"Authorization: Bearer $TOKEN, Authorization: Basic {basic('user:pass')}",
        "Authorization: Basic authentication, or bearer authentication/authorization",
        f"--bearer {noise(10)}...{noise(8)}",
        "sk-learn-pipeline-for-the-2024-ranking-experiment-v2",
    ],
)
def test_text_that_only_resembles_a_secret_passes(text):
    assert find_secrets(text) == []
    assert redact(text) == text


def test_findings_are_ordered_by_line():
    findings = find_secrets(f"one\n{url('ann:otterlamp')}\r\n\n{GITHUB} {GITHUB}")
    assert [finding.line for finding in findings] == [2, 4, 4]


def test_a_finding_does_not_contain_the_secret():
    (finding,) = find_secrets(GITHUB)
    assert GITHUB not in repr(finding)


def test_a_key_that_was_cut_short_is_redacted_to_its_last_line():
    text = f"{armour('BEGIN', 'PRIVATE KEY')}\n{noise(64)}\n{noise(30)}\nand so on"
    assert redact(text) == "[redacted]\nand so on"


@given(st.lists(st.text(max_size=20) | st.sampled_from([secret for _, secret in TOKENS]), max_size=6))
def test_redacted_text_holds_no_secret(parts):
    redacted = redact(" ".join(parts))
    assert find_secrets(redacted) == []
    assert not any(secret in redacted for _, secret in TOKENS)


@pytest.mark.parametrize(
    "piece", ["eyJ", "://a:", "token=", "sk-", "bearer ", armour("BEGIN", "PRIVATE KEY")]
)
def test_a_long_run_of_near_misses_does_not_hide_what_follows(piece):
    text = piece * (200_000 // len(piece)) + "( .eyJ " + "." * 400 + f"\n{GITHUB}"
    assert find_secrets(text)[-1] == SecretMatch("a GitHub token", 2, len(text) - len(GITHUB), len(text))


@pytest.mark.parametrize(
    "data",
    [
        f'content: "\\x67{GITHUB[1:]}"\n'.encode(),
        f'content: "gh\\\n  {GITHUB[2:]}"\n'.encode(),
        f"content: {GITHUB}\n".encode("utf-16"),
        f"content: a {armour('BEGIN', 'PRIVATE@KEY')} {noise(64)}\n".replace("@", "\n  ").encode(),
    ],
    ids=["escape", "escaped line break", "UTF-16", "folded line"],
)
def test_a_files_spelling_does_not_hide_a_secret(data):
    with pytest.raises(SecretDetected):
        refuse_secrets(data, None)
