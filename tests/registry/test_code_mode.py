import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.journal.settings import Settings
from gitjournal.registry.code_mode.engine import returning_last_expression
from gitjournal.registry.code_mode.execution import method_names, run_script
from gitjournal.registry.tools import TOOLS, find_tool
from tests.harness import eventually, refused

jsbox = pytest.importorskip("jsbox")


@pytest.fixture
def execute(tmp_path):
    contexts = []

    def execute(code, tool_filter=(), **options):
        settings = Settings(
            home=tmp_path / "home",
            team=tmp_path / "team",
            creates_team=True,
            model="off",
            sync=False,
            tool_filter=tool_filter,
        )
        contexts.append(CallContext(settings))
        return perform(Call(contexts[-1]), find_tool(settings, "mj_execute_code"), {"code": code, **options})

    yield execute
    for context in contexts:
        context.close()


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("1 + 1", 2),
        ("const a = await 2; a * 2;", 4),
        ("const a = 2\na * 2 // twice; or so\n/* done;\n */\n", 4),
        ("[1, 2]\n  // each; doubled\n  .map(x => {\n    return x * 2;\n  })\n  .join(';')", "2;4"),
        ("const a = 1;\na\n  + 2", 3),
        ("const a = 1\n  + 2", None),
        ("let n = 0; for (const x of [1, 2]) { n += x }\n[n]", [3]),
        ("const a = 1;\n({ a })", {"a": 1}),
        ("const a = 1;\n{ a, b: 2 }", {"a": 1, "b": 2}),
        ("const a = 1; `x;\n${a}\ny`", "x;\n1\ny"),
        ("if (false)\n  1", None),
        ("if (false) return 1;\nelse return 2", 2),
        ("const a = twice(2); return a\nfunction twice(x) { return x * 2 }", 4),
        ("true\n  ? 'a'\n  : 'b'", "a"),
        ("(async () => { return 7 })()", 7),
        ("const a = 1;\r\na + 1;\r\n", 2),
        ("// nothing", None),
    ],
)
def test_the_result_is_what_is_returned_or_else_the_last_expression(code, result):
    runtime = jsbox.Runtime()

    def parses(body):
        try:
            runtime.check_syntax(f"(async () => {{{body}\n}})")
        except jsbox.JavaScriptError:
            return False
        return True

    assert runtime.eval(f"(async () => {{{returning_last_expression(code, parses)}\n}})()") == result


def test_no_two_tools_of_a_group_share_a_name():
    names = [(tool.group, name) for tool in TOOLS.values() for name in method_names(tool)]
    assert len(names) == len(set(names))


def test_code_calls_tools_by_any_of_their_names(execute):
    answer = execute("""
        const [a] = await Promise.all([mj.team.create({content: "Één 🎉"}), mj.team.teamCreateEntry({content: "B"})]);
        await mj.personal.create("Mine", {tags: ["x"]});
        const missing = await mj.team.get(5);
        [(await mj.team.get(a.entry.id)).entry.content, (await mj.search.find()).count, missing.code, "🎉".slice(0, 1)]
    """)
    assert answer["result"] == ["Één 🎉", 3, "RESOURCE_NOT_FOUND", "?"]
    assert answer["metrics"]["toolCalls"] == 6


def test_a_scripts_log_is_returned(execute):
    answer = execute('console.log("made", new Set([1n]))')
    assert answer["logs"] == ['made ["1"]']


def test_a_failed_call_in_a_script_gives_a_notice(execute):
    answer = execute("(await mj.team.get(5)).code")
    assert "A call of team_get_entry_by_id failed: No entry has the id 5." in answer["notices"]


@pytest.mark.parametrize(
    "limit",
    [{"readonly": True}, {"tool_filter": ("readonly",)}, {"tool_filter": ("codemode", "team_get_recent")}],
)
def test_tool_restrictions_hold_under_every_name(execute, limit):
    writers = {name for name, tool in TOOLS.items() if tool.effect.name not in ("READS", "CALLS_OTHER_TOOLS")}
    methods = [[TOOLS[name].group, method] for name in writers for method in method_names(TOOLS[name])]
    answer = execute(
        f"""const codes = new Set();
        for (const [group, name] of {json.dumps(methods)}) codes.add((await mj[group][name]({{content: "x"}})).code);
        return [codes, (await mj.team.recent()).count, mj.team.help().team.map(line => line.split("(")[0])]""",
        **limit,
    )
    codes, count, listed = answer["result"]
    assert (codes, count) == (["PERMISSION_DENIED"], 0)
    assert "recent" in listed
    assert "create" not in listed


def test_code_has_no_way_to_files_the_network_the_environment_or_itself(execute):
    names = [
        "require",
        "process",
        "fetch",
        "std",
        "os",
        "Deno",
        "XMLHttpRequest",
        "WebSocket",
        "callTool",
        "host",
    ]
    answer = execute(f"""[
        {json.dumps(names)}.filter(name => name in globalThis),
        await Promise.all(["fs", "os", "std"].map(name => import(name).then(() => "loaded", () => "refused"))),
        "codemode" in mj,
    ]""")
    assert answer["result"] == [[], ["refused"] * 3, False]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("const all = []; for (;;) all.push(new Uint8Array(1e7))", "out of memory"),
        ("const f = () => f() + 1; f()", "stack"),
        ("'x'.repeat(200000)", "limit is 102,400"),
        ("'x'.repeat(2e7)", "too large"),
        ("let a = []; for (let i = 0; i < 500; i++) a = [a]; a", "nested over 40"),
        ("\nnothing()", r"ReferenceError: nothing is not defined \(line 2\)"),
        ("\nconst = 1", r"SyntaxError.*\(line 2\)"),
        ("await new Promise(() => {})", "never settled"),
    ],
)
def test_a_failed_script_reports_what_happened(execute, code, cause):
    is_malformed = "SyntaxError" in cause
    with refused("VALIDATION_ERROR", cause) as caught:
        execute(f"console.log('started');{code}")
    assert caught.value.answer().get("logs") == (None if is_malformed else ["started"])


@pytest.mark.parametrize(
    "code",
    ["for (;;) {}", "for (;;) await mj.team.recent()", "Array.prototype.indexOf.call({length: 2 ** 50}, 1)"],
)
def test_an_endless_script_is_stopped(execute, code):
    with refused("VALIDATION_ERROR", "time limit of 100 ms"):
        execute(code, timeout=100)


def test_a_script_that_runs_out_of_time_keeps_its_log(monkeypatch):
    # The time runs out when the script calls the tool.
    timers, tool = [], {"name": "b", "group": "a", "names": ["b"], "parameters": []}
    monkeypatch.setattr(threading.Timer, "start", lambda timer: timers.append(timer))
    code = "console.log('started'); await mj.a.b(); for (;;) {}"
    _, error, logs = run_script(code, [tool], lambda *call: timers[0].function(), 100)
    assert ("time limit" in error, logs) == (True, ["started"])


def test_a_notice_given_to_a_script_is_passed_on_even_if_the_script_fails(alice):
    flag = 100000000000001
    alice.commit(
        {f"flags/{flag}.yaml": "flag_type: blocker\ntarget_user: alice\ncontent: Look\n"},
        "--author=Bob <bob@example.com>",
    )
    with refused("VALIDATION_ERROR", "Stop") as caught:
        alice.call("mj_execute_code", code="await mj.team.recent(); throw 'Stop'")
    assert f"New blocker flag {flag} for you" in caught.value.answer()["notices"][0]


def test_the_log_is_bounded(execute):
    logs = execute("for (let i = 0; i < 1e4; i++) console.log('x'.repeat(99))")["logs"]
    assert len("".join(logs)) < 10_100
    assert "cut here" in logs[-1]


def test_without_the_engine_the_tool_says_so(execute, monkeypatch):
    monkeypatch.setitem(sys.modules, "jsbox", None)
    with refused("CONFIGURATION_ERROR", "jsbox"):
        execute("1")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the table of processes in /proc.")
def test_a_busy_engine_ends_when_its_parent_is_killed():
    program = """from gitjournal.registry.code_mode.execution import run_script
tool = {"name": "b", "group": "a", "names": ["b"], "parameters": []}
run_script("mj.a.b(); for (;;) {}", [tool], lambda *call: print(flush=True), 600_000)"""

    def state(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
        except OSError:
            return "Z"

    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        try:
            parent.stdout.readline()
            children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
            assert b"HOME=" not in Path(f"/proc/{children[0]}/environ").read_bytes()
            eventually(lambda: state(children[0]) == "R")
        finally:
            parent.kill()
    eventually(lambda: set(map(state, children)) == {"Z"})
