"""Markdown, highlights and diffs."""

import html
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitjournal.web import markup
from gitjournal.web.markup import mark_differences

texts = st.lists(st.sampled_from(["<b>", "&", " ", "\n", "queue", "订单", "*", "x"])).map("".join)


@given(texts, texts)
def test_marking_neither_changes_text_nor_lets_markup_through(text, other):
    for marked in (mark_differences(text, other), markup.highlighted(text, other), markup.backticked(text)):
        bare = re.sub("</?mark>", "", marked)
        assert "<" not in bare
        assert html.unescape(bare) == text


def test_matches_are_marked_in_any_script():
    assert (
        markup.highlighted("Queues, 订单队列上线", "queue 上线")
        == "<mark>Queues</mark>, 订单队列<mark>上线</mark>"
    )


def test_a_line_added_to_a_long_text_is_marked_alone():
    assert mark_differences("same\n" * 900 + "new", "same\n" * 900).endswith("same\n<mark>new</mark>")


def test_only_allowed_schemes_become_external_links():
    text = "[a](https://a.example) [b](mailto:b@example.com) [c](//c.example/x) [d](data:image/png;x) <ftp://e.example>"
    assert re.findall('href="(.*?)"', markup.markdown(text)) == ["https://a.example", "mailto:b@example.com"]


def test_an_image_is_a_link_and_is_not_loaded():
    assert (
        markup.markdown("![CI](https://a.example/i.svg)")
        == '<p>!<a href="https://a.example/i.svg">CI</a></p>\n'
    )


def shown(text):
    return html.unescape(re.sub("<[^>]*>", "", markup.markdown(text)))


PROSE = [
    "5*60*1000",
    "2**8 or 2**16, and a * b * c",
    "长*宽*高",
    "src/**/*.py and tests/**/*.py",
    "*.py, *.js and lib/*",
    "**/node_modules/**",
    "*_test.go or test_*",
    "f(*args, **kwargs) and g(*args, **kwargs)",
    "char *a, *b; (void*)p; SELECT count(*), sum(*)",
    "__init__ and _private_name and snake_case_",
    r"C:\Users\_build\.git\*.log",
    r"\\server\share\#1 and \d+\.\d+",
    "C:\\temp\\",
    "&amp; &copy; &#65;",
    "handlers[0](self.event) and [x](y)",
    "[TODO]: later.txt",
    "https://a.example/_x_/a*b*c?q=%20&copy=1",
    "> " * 30 + "deep",
    "allow '*' but never '*'",
    "allow '**' but never '**'",
    ">= 3 replicas",
    "> 3 replicas",
    "rm -rf *cache*",
    "* * * * * job",
    "* 5 * * * job",
    "_private_ and __init__",
    "**kwargs",
    "char **argv, char** envp",
    "int **a = (int**) b; void **p; void** q",
    "write char **argv not char** argv",
    "Node **head, Node** tail",
    "Node **get(Node** list)",
    "f(**a, **b) and 2**10",
    "**kwargs and x**y",
    "def f(**options) -> int**",
    "x**y",
    "10**-3",
    "**/*.py",
    "f(**a,**b)",
    "~/a ~~b~~ ~5",
    "~~~~~~",
    "---",
    "===",
    "***",
    "# of retries",
    "#4711",
    "## banner ##",
    "1) first",
    "007. bond",
    "- 5 degrees",
    "+ added",
    "- [x] done",
    "-",
    "<b> <https://a.example>",
    "[](a.b)",
    '[a](b.txt "title")',
    "can't find `main' or `start'",
]


@pytest.mark.parametrize("text", PROSE)
def test_text_that_resembles_markup_keeps_every_character(text):
    assert shown(text).split() == text.split()
    assert markup.plain(text) == text.strip()


def test_random_mixtures_of_prose_keep_every_character():
    rng = random.Random(7)
    pieces = [piece for piece in PROSE if "`" not in piece and not piece.startswith("##")]
    for _ in range(2_000):
        text = "".join(
            rng.choice(pieces) + rng.choice([" and ", ", ", "\n", "\n\n", "\n    "]) for _ in range(5)
        )
        assert "".join(shown(text).split()) == "".join(text.split()), text


def test_only_the_stars_around_bold_are_hidden():
    rng = random.Random(7)
    for _ in range(5_000):
        text = "".join(
            rng.choices([*"*_~[](\\!<>&;+-=.:/' \n1q字", "**", "**q", "q**"], k=rng.randrange(1, 25))
        )
        restored = re.sub("<[^>]*>", "", re.sub("</?strong>", "**", markup.markdown(text)))
        assert "".join(html.unescape(restored).split()) == "".join(text.split()), text


@pytest.mark.parametrize(
    ("text", "drawn"),
    [
        ("**read**/**write**", "<strong>read</strong>/<strong>write</strong>"),
        ("**gzip**-compressed", "<strong>gzip</strong>-compressed"),
        ("**Root cause:** a lock", "<p><strong>Root cause:</strong> a lock"),
        ("**API**s", "<strong>API</strong>s"),
        ("**Why:** it is (**not so**).", "<strong>Why:</strong> it is (<strong>not so</strong>)."),
        ("**Do not merge** until Friday", "<p><strong>Do not merge</strong> until"),
        (
            "**No, not on 2.x (yet)** and **close()**",
            "<strong>No, not on 2.x (yet)</strong> and <strong>close()",
        ),
        ("it is **wrapped\nby hand**", "<strong>wrapped\nby hand</strong>"),
        ("这是**重要：**的", "这是<strong>重要：</strong>的"),
        ("**`a**b`** or **--force**", "<strong><code>a**b</code></strong> or <strong>--force</strong>"),
        ("**Never pass *.py here**", "<strong>Never pass *.py here</strong>"),
        ("1. a\n7) **b**", "<span>7) </span><p><strong>b</strong></p>"),
        ("Text\n## Why\n# comment", "<h2>Why</h2>\n<p># comment</p>"),
        ("Run\n```sh\n**a**\n```", "<code>**a**\n</code>"),
        ("| a | b |\n|--|--|\n| 1 | x \\| y |", "<td>x | y</td>"),
        ("a | b\n--|--\n1 | 2 | 3", "<td>1</td> <td>2 | 3</td>"),
        ("a | b\n--|--:\n`ps | wc` | 2", '<td><code>ps | wc</code></td> <td class="right">2</td>'),
        ("- [x] done", '<span class="checkbox checked">[x] </span></span><p>done</p>'),
        ("- a\n  - b", "<li><span>  - </span><p>b</p></li>"),
        ("1.  a\n\n    **b**\n\nc", "<p>a\n\n<strong>b</strong></p></li></ul>\n<p>c</p>"),
        ("1. Run\n   ```py\n   if a:\n     b\n   ```", "<code>if a:\n  b\n</code>"),
        ("- ```\n  a\n  ```\n**b**", "<code>a\n</code></pre></li></ul>\n<p><strong>b"),
        ("```js title=a.js\na\n```\n**b**", "<code>js title=a.js\na\n</code></pre>\n<p><strong>b"),
    ],
)
def test_markdown_formatting_is_rendered(text, drawn):
    assert drawn in markup.markdown(text)


def test_link_targets_are_resolved():
    cases = {
        "See https://a.example/x_(y), then stop.": "https://a.example/x_(y)",
        "(at **http://localhost:80/a**).": "http://localhost:80/a",
        "见https://a.example/b，然后": "https://a.example/b",
        "[https://a.example](https://b.example)": "https://b.example",
        "[it](src/my%20pay.py#L3-L5)": "/files?space=s&path=src%2Fmy+pay.py%23L3-L5#L3",
        "[it](/README.md#usage)": "/files?space=s&path=README.md",
        "[it](/entries/123456)": "/entries/123456?space=s",
    }
    for text, target in cases.items():
        assert re.findall('href="(.*?)"', html.unescape(markup.markdown(text, "s"))) == [target]


@given(
    st.lists(
        st.sampled_from([*"<>\"'&|`[]()\n", "**", "](", "https://a", "a.b", "- ", "## ", "```", "|-|"])
    ).map("".join)
)
def test_no_text_becomes_a_tag_or_an_attribute(text):
    own_tags = r'</?(?:p|pre|code|strong|h2|h3|ul|li|span|table|tr|th|td|a)>|<a href="(?:/|https://)[^"<>]*">'
    assert not re.search('[<>"]', re.sub(own_tags, "", markup.markdown(text)))


def test_a_text_far_over_the_limit_is_shown_unformatted():
    text = "<b>|**a**\n" * 20_000
    assert markup.article(text) == ("", f"<pre><code>{html.escape(text)}</code></pre>")


def test_windows_line_endings_give_the_same_page():
    text = "# Title\n\n- a\n  b\n\n```\nx\n```\na | b\n--|--\n1 | 2\n"
    assert markup.markdown(text.replace("\n", "\r\n")) == markup.markdown(text)


def test_a_url_in_code_is_not_linked():
    assert "href" not in markup.markdown("`https://a.example`")


def test_a_small_change_in_a_long_paragraph_is_marked_alone():
    for clause in ("我们把订单队列迁移到新的集群，", "我们把订单队列迁移到新的集群", "retry the queue "):
        template = "{0} " + clause * 150 + "{0} " + clause * 150 + "{0}"
        marked = mark_differences(template.format("三"), template.format("五"))
        assert re.findall("<mark>(.*?)</mark>", marked) == ["三"] * 3


def test_only_a_standalone_line_becomes_a_title():
    assert markup.article("# Use `x`\nWhy") == ("Use <code>x</code>", "<p>Why</p>\n")
    for text in ("A wrapped\nsentence", "- item", "```\ncode\n```", "long " * 40):
        assert markup.article(text) == ("", markup.markdown(text))
