import os
import random
import shlex
import shutil
import subprocess
import sys

import pytest

from gitjournal.triggers.shell import parse_chains, parse_commands, parse_writes
from tests.rounds import rounds

STAND_INS = ("aa", "bb", "cc")
needs_bash = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs bash")

# Every branch of these runs, since the parser reports every branch.
SCRIPTS = [
    "aa 1 && bb 2; cc 3 | aa 4 |& bb & wait",
    "aa 1 \\\n  2\nb\\\nb 3",
    "aa # bb; cc\n# cc\nbb x#y $'a\\'b'",
    "aa 'bb; cc' \"bb && cc\" bb\\;cc '' \"\"",
    "'aa' 1; \"b\"b 2; \\cc 3",
    "(aa; (bb)) && { cc; }",
    "((aa); bb)",
    "if aa; then bb; fi; if ! aa 2; then :; elif bb 2; then :; fi; cc if then",
    "for aa in bb; do cc; done",
    "for x\nin bb\ndo cc\ndone",
    "for ((i = 0; i < 1; i++)); do aa; done",
    "while aa; do bb; break; done <<< cc; until cc; do :; done",
    "case aa in\n bb|cc) ;;\n (aa) bb 1\n ;;\nesac\ncc",
    "x=$(case aa in aa) bb;; esac); cc",
    "[[ aa < bb && cc ]] && aa",
    "(( aa << 2 )); : $(( bb << 1 ))\ncc",
    ": $(( $(aa) 1 + (2) ))",
    "list=(aa\nbb $(cc)); declare -a other=(aa bb)",
    "aa2() { aa; }; aa2; function bb2 { bb; }; bb2",
    "bb() { :; }; cc () { :; }",
    ': "$(aa ")" 1)" `bb 2` "`cc 3`"',
    ": '$(aa)' \"\\$(bb)\" \\`cc\\`",
    ": `: \\`aa\\``",
    ': ${unset_name:-$(aa)} "${unset_name:-"; bb"}"',
    "cat <(aa) > >(cat)",
    "aa >out 1 2>&1 2 </dev/null &>>bb; >cc bb",
    "aa 2 > out",
    "cat <<EOF\naa\n$(bb) `cc`\nEOF\naa 2",
    "cat <<'EOF'\n$(aa) it's\nEOF\ncat <<\\EOF\n`bb`\nEOF\ncc",
    "cat <<-EOF; aa\n\tbb\n\tEOF\ncc",
    "cat <<A <<B\naa\nA\nbb\nB\ncc",
    "cat <<EOF\n EOF\naa\nEOF",
    ": -m \"$(cat <<'EOF'\naa isn't (run\nEOF\n)\" && bb",
    "bash <<EOF\naa\nEOF\ncat <<'EOF' | sh\nbb\nEOF\nsh -s x <<< 'cc 1'",
    "echo 'aa 1' | sh; echo bb | cat; echo cc || sh",
    "printf 'aa\\nbb\\n' | sh",
    "bash -c 'aa; bb' cc; sh -ec \"cc '1 2'\"; bash -o pipefail -c 'aa 2'; bash -nc bb",
    "bash -c cat <<EOF\naa\nEOF",
    "X=1 Y='bb cc' aa Z=2",
    'X=aa; $X 1; "${X}" 2; export Y="bb 3"; $Y; cc "$Y" $Y',
    "X=aa; (X=bb); $X; X=cc true; $X",
    "X=aa; bash -c 'X=bb'; $X",
    "X=a; X+=a; $X",
    "X=; $X aa; ${unset_name:-bb} 1",
    "env -u bb X=1 aa; nice -n 5 bb; nice -n5 nohup cc",
    "time aa; time -p bb; time { cc; }; time (aa 2)",
    "command aa; command -v bb; which cc; type cc; exec bb 1",
    "eval 'aa 1;' bb",
    "$(which aa) 1; X=`command -v bb`; $X 2",
    "xargs -n 1 aa 1 <<< ''",
    "find . -maxdepth 0 -exec aa 1 \\; -exec sh -c bb \\; -name cc",
    './bin/aa; $PWD/bin/bb; "$(pwd)"/bin/cc',
]
# Each runs the script in its braces once, or shows it without running it.
TEMPLATES = [
    *("( {plain}\n)", "{{ {plain}\n}}", "if {plain}\nthen :; fi", "for i in 1; do {plain}\ndone"),
    *("case x in x) {plain}\n;; esac", ': "$( {plain}\n)"', "{plain}\ncc 'x y' # aa", "bb && {plain}"),
    *("bash -c {quoted}", "eval {quoted}", "env A=1 bash -c {quoted}", "bash <<< {quoted}", "cc {quoted}"),
    *("bash <<'{end}'\n{plain}\n{end}", "cat <<'{end}'\n{plain}\n{end}"),
]


@pytest.fixture
def run_in_bash(tmp_path):
    """Runs a script, and returns the calls of the stand-in programs."""
    (tmp_path / "bin").mkdir()
    log = tmp_path / "log"
    for name in STAND_INS:
        program = tmp_path / "bin" / name
        program.write_text(f'#!/bin/sh\nIFS=\x1f; set -- {name} "$@"; printf "%s\\036" "$*" >> "$LOG"\n')
        program.chmod(0o755)

    def run(script):
        log.write_text("")
        variables = {"PATH": f"{tmp_path / 'bin'}:{os.defpath}", "LOG": str(log)}
        command = [shutil.which("bash"), "-c", script]
        subprocess.run(command, cwd=tmp_path, env=variables, input=b"", capture_output=True, check=False)
        return sorted(call.split("\x1f") for call in log.read_text().split("\x1e")[:-1])

    return run


def stand_in_calls(script):
    return sorted(command for command in parse_commands(script) if command[0] in STAND_INS)


@needs_bash
@pytest.mark.parametrize("script", SCRIPTS)
def test_finds_the_commands_that_bash_runs(script, run_in_bash):
    assert stand_in_calls(script) == run_in_bash(script)


@needs_bash
def test_agrees_with_bash_on_randomly_nested_scripts(run_in_bash):
    chance = random.Random(1)
    for _ in range(rounds(60, 1000)):
        script = chance.choice(["aa 1", "aa \"it's\" '$(bb)'", "X=aa; $X \\; bb", "aa 2>&1 | bb ')'"])
        for depth in range(chance.randint(1, 4)):
            script = chance.choice(TEMPLATES).format(
                plain=script, quoted=shlex.quote(script), end=f"E{depth}"
            )
        assert stand_in_calls(script) == run_in_bash(script), script


@pytest.mark.parametrize(
    "script",
    [
        "sudo -Eu root -- npm install",
        "sudo --user=root DEBUG=1 /usr/bin/npm install",
        "timeout -k 5 --signal KILL 30s npm install",
        "env -S 'npm install'",
        "bash -lc 'npm install'",
        "\ufeffnpm \\\r\n install\r\n",
        "npm.CMD install",
        r"C:\nodejs\npm.cmd install",
        r"tools\npm.exe install",
        r'& "C:\Program Files\nodejs\npm.cmd" install',
        "npm `\n  install",
        "$result = npm install",
        '$env:CI = "1"; npm install',
        "if ($?) { npm install }",
        "try { npm install } catch { exit 1 }",
        "Get-ChildItem | ForEach-Object { npm install }",
        'Write-Host "a`n"; npm install; Write-Host "b`n"',
        'powershell.exe -NoProfile -Command "cd app; npm install"',
        "cmd /c npm install",
        "$text = @'\nit's\n'@\nnpm install",
    ],
)
def test_sees_through_wrappers_and_windows_syntax(script):
    assert ["npm", "install"] in parse_commands(script)


@pytest.mark.parametrize(
    "script", ["sudo -l npm", "ssh host npm", "$text = @'\nnpm\n'@", "<# a\nnpm\n#>", "python <<E\nnpm\nE"]
)
def test_a_program_that_is_only_named_is_not_run(script):
    assert "npm" not in [command[0] for command in parse_commands(script)]


def test_a_chain_keeps_the_wrappers():
    assert parse_chains("A=1 sudo -H pip list") == [[["env", "A=1"], ["sudo", "-H"], ["pip", "list"]]]


@pytest.mark.parametrize("start", ["cat <<EOF\n{}EOF", 'echo "{}"', "echo '{}'"])
def test_a_command_after_a_long_text_is_found(start):
    assert parse_commands(start.format("a line of text\n" * 20_000) + "\nnpm install")[-1] == [
        "npm",
        "install",
    ]


@pytest.mark.parametrize(
    "piece",
    [
        *("(", "$(", '"$(', "${", "$((", "`", "<(", "sudo ", "eval ", "a;", "a ", "a", "\\", "<<a ", "@'\n"),
        *("case a in a) ", "a=$a$a$a;", "find -exec ", "bash ", "sh <<a\n", "x='eval $x'; eval $x;", "a=("),
    ],
)
def test_huge_or_endlessly_nested_input_keeps_the_commands_before_it(piece):
    assert parse_commands("npm install; " + piece * 1_000_000)[0] == ["npm", "install"]


def test_any_input_parses():
    chance = random.Random(2)
    pieces = [*" \n\t'\"`\\$(){}[]<>|&;#=-\0é\ud800", *" ".join(SCRIPTS).split(" "), "sudo", "timeout", "cmd"]
    for _ in range(rounds(3000, 100_000)):
        script = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(0, 25)))
        assert all(command for chain in parse_chains(script) for command in chain), script


@pytest.mark.parametrize(
    "start", ["(cd app)", ": `cd app`", "bash -c 'cd app'", "bash <<EOF\ncd app\nEOF", "cmd /c cd app"]
)
def test_a_cd_in_another_shell_does_not_move_later_commands(start):
    assert [path for path, *_ in parse_writes(f"{start}\nrm a.py")] == [["a.py"]]


@pytest.mark.parametrize("start", ["cd app", "eval 'cd app'", "{ cd app; }"])
def test_a_cd_in_the_same_shell_moves_later_commands(start):
    assert [path for path, *_ in parse_writes(f"{start}\nrm a.py")] == [["app", "a.py"]]
