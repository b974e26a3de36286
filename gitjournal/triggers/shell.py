"""Finds the commands that a shell script would run, without running it.

It reads bash, and the PowerShell that does not conflict with it. Every branch and function body counts as run.

No library fits. bashlex is GPL. The tree-sitter grammar in ast-grep misreads valid scripts, such as
`cat <<EOF; npm install` or two here-documents on a line, and leaves quotes, variables and wrappers to its caller.
Loading it also takes all of the time that a hook may add to Python's start.
"""

import re

Chain = list[list[str]]
"""A command after the wrappers that run it: `sudo -H pip list` is `[["sudo", "-H"], ["pip", "list"]]`.

Assignments before a command count as the wrapper `env`.
"""
START_FOLDER, CHECKOUT_ROOT = "$PWD", "$(checkout)"
"""These begin a path that starts at the script's first folder, or at the root of the current checkout."""
FOLDER_COMMANDS = {"cd", "pushd", "popd", "set-location", "push-location", "pop-location"}

# Parsing stops at these limits, with the commands found so far. Quoted text and here-documents take few steps.
_MAX_CHARACTERS = 1_000_000
_MAX_STEPS = 200_000
_MAX_DEPTH = 40
_MAX_FOLDER_CHANGES = 20
_MAX_LOOP_VALUES = 50

_WORD_ENDS = " \t\n;&|()<>"
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
_BASH_WORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "coproc"}
_BEFORE_A_COMMAND = _BASH_WORDS | {"try", "catch", "finally", "ForEach-Object", "%"}
_DECLARATIONS = {"export", "local", "declare", "readonly", "typeset"}
_WINDOWS_SUFFIXES = (".exe", ".cmd", ".bat")
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash"}
_WINDOWS_SHELLS = {"cmd", "powershell", "pwsh"}
_EVALS = {"eval", "iex", "invoke-expression"}
# For each wrapper: its options that take a value, and those with which it runs nothing.
_WRAPPERS = {
    "sudo": (
        "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
        "-l -e -v --list --edit",
    ),
    "doas": ("-u", "-C"),
    "env": ("-u -C -P --unset --chdir", ""),
    "time": ("-f -o --format --output", ""),
    "timeout": ("-k -s --kill-after --signal", ""),
    "gtimeout": ("-k -s --kill-after --signal", ""),
    "caffeinate": ("-t -w", ""),
    "xvfb-run": ("-e -f -n -p -s -w", ""),
    "call": ("", ""),
    "source": ("", ""),
    ".": ("", ""),
    "nice": ("-n --adjustment", ""),
    "nohup": ("", ""),
    "setsid": ("", ""),
    "stdbuf": ("-i -o -e", ""),
    "command": ("", "-v -V"),
    "builtin": ("", ""),
    "exec": ("-a", ""),
    "xargs": ("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars", ""),
}
_WRITING_CMDLETS = {"set-content", "add-content", "out-file"}
_MOVING_CMDLETS = {"remove-item": "rm", "copy-item": "cp", "move-item": "mv"}
_CMDLET_SWITCHES = {"-force", "-recurse", "-append", "-nonewline", "-passthru", "-noclobber", "-verbose"}
# The `s/old/new/` of sed and perl, or a line that sed appends, inserts or changes.
_REPLACEMENT = r"s([/|#@:,~!%])((?:\\.|(?!\1).)*+)\1((?:\\.|(?!\1).)*+)\1|^(?:[\d$]+|/.*?/) ?[aic]([\s\S]*)"


def parse_commands(script: str) -> list[list[str]]:
    """Each command as its program's base name and its arguments, without wrappers and redirections."""
    return [chain[-1] for chain in parse_chains(script)]


def parse_chains(script: str) -> list[Chain]:
    """Each command with its wrappers. An expansion whose value is unknown is left as a word with `$`."""
    return _Script(script).chains


def parse_places(script: str) -> list[tuple[list[str], list[str]]]:
    """For each command, the folders of the `cd` commands before it, and its words after those of its wrappers."""
    parsed, takes_script = _Script(script), _SHELLS | _WINDOWS_SHELLS | _EVALS
    return [
        (folders, [word for part in wrappers if part[0].lower() not in takes_script for word in part] + words)
        for folders, (*wrappers, words) in zip(parsed.folders, parsed.chains, strict=True)
    ]


def parse_pipelines(script: str) -> list[tuple[list[str], list[list[str]]]]:
    """The pipelines whose output goes to no file. For each, the folders of earlier `cd` commands and its commands."""
    parsed = _Script(script)
    ends = [index + 1 for index in range(len(parsed.chains)) if index not in parsed.piped]
    return [
        (parsed.folders[start], [chain[-1] for chain in parsed.chains[start:end]])
        for start, end in zip([0, *ends], ends, strict=False)
        if end - 1 not in parsed.redirected
    ]


def parse_writes(script: str) -> list[tuple[list[str], str | None, str, str]]:
    """The files that a script changes with `>`, `tee`, `sed -i`, `perl -i`, `cp`, `mv`, `rm` or their cmdlets.

    For each: the folders of earlier `cd` commands and then its path, the text that goes (None for all of it), the new
    text if that is known, and the name that a copied or moved file gets if the path is a folder.
    """
    return [
        (path, old, (source and source.text) or "", name)
        for path, old, source, name in _Script(script).writes
    ]


class _LimitReached(Exception):
    pass


class _Script:
    """What a script and the scripts inside it do, and how much of the limits reading them has used."""

    def __init__(self, text: str) -> None:
        self.chains: list[Chain] = []
        self.folders: list[list[str]] = []
        # The indexes of the chains whose output goes to the next one, and of those whose output goes to a file.
        self.piped: set[int] = set()
        self.redirected: set[int] = set()
        self.writes: list[tuple[list[str], str | None, _Input | None, str]] = []
        self.steps = self.depth = 0
        try:
            _Parser(
                text[:_MAX_CHARACTERS].replace("\r\n", "\n").lstrip("\ufeff"), self, {}, [], []
            ).commands()
        except _LimitReached:
            pass

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > _MAX_STEPS or self.depth > _MAX_DEPTH:
            raise _LimitReached


class _Input:
    """A command's standard input. A here-document's text is not known until the end of its line."""

    def __init__(self, text: str | None = None) -> None:
        self.text = text
        self.shell: Chain | None = None


class _Parser:
    def __init__(
        self, text: str, script: _Script, variables: dict[str, str], folders: list[str], wrappers: Chain
    ) -> None:
        script.spend(len(text) // 50 + len(variables) // 10)
        self.text = text
        self.position = 0
        self.script = script
        self.variables = dict(variables)
        self.folders = self.previous_folders = folders
        self.pushed_folders: list[list[str]] = []
        self.wrappers = wrappers
        # Each with its delimiter, the indent to remove, and whether `$` expands in it.
        self.here_documents: list[tuple[_Input, str, str, bool]] = []

    def commands(self, closer: str = "") -> None:
        """Reads commands up to `closer`, which is `)`, `esac`, `done` or the end of the text."""
        self.script.depth += 1
        words: list[str] = []
        assignments: list[str] = []
        stdin: _Input | None = None
        outputs: list[tuple[str, bool, bool]] = []
        in_pattern, in_block = closer == "esac", False
        while True:
            self._skip_blanks()
            char = self._peek()
            if operator := self._redirection():
                stdin = self._redirect(operator, outputs) or stdin
            elif char in ";&|()\n":
                self.position += 1
                if char == "(" and self._take(")"):
                    words = []  # The name of a function that is being defined.
                stdout = self._finish(assignments, words, stdin)
                last = len(self.script.chains) - 1
                for path, replaces, is_stdout in outputs:
                    self._write([path], stdout, None if replaces else "")
                    if is_stdout:
                        self.script.redirected.add(last)
                words, assignments, outputs, stdin = [], [], [], None
                if char == "|" and not self._take("|"):
                    stdin = stdout
                    self.script.piped.add(last)
                if char == "\n":
                    self._read_here_documents()
                elif not char or char == closer:
                    break
                elif in_pattern:
                    in_pattern = char != ")"
                elif char == "(" and self.text[self.position - 1] == "(":
                    self._parentheses()
                elif char == ";" and closer == "esac":
                    in_pattern = self._take(";") or self._take("&")
            elif not words and self._take("{"):
                in_block = True
            else:
                fields, raw = self._word()
                if raw == closer and not words:
                    break
                if in_pattern or (raw.isdigit() and self._peek() in ("<", ">")):
                    continue
                if _is_assignment(raw) and (not words or words[0] in _DECLARATIONS):
                    if self._take("("):
                        self._skip_words(")")
                    assignments.append(" ".join(fields))
                elif words == ["time"] and raw in _BEFORE_A_COMMAND:
                    words = []
                elif raw == "}" or (in_block and raw.endswith("}") and "{" not in raw):
                    # PowerShell needs neither a `;` nor a space before it.
                    words += filter(None, (field.removesuffix("}") for field in fields))
                    self._finish(assignments, words, stdin)
                    words, assignments = [], []
                elif words or not self._keyword(raw):
                    words += fields
        self.script.depth -= 1

    def _peek(self) -> str:
        return self.text[self.position : self.position + 1]

    def _take(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.position)
        if found:
            self.position += len(expected)
        return found

    def _take_until(self, end: str) -> str:
        start, stop = self.position, self.text.find(end, self.position)
        stop = len(self.text) if stop < 0 else stop
        self.position = stop + len(end)
        return self.text[start:stop]

    def _take_escaped_until(self, end: str) -> str:
        """Like `_take_until`, where a backslash escapes `end` and itself."""
        parts = []
        while (char := self._peek()) and not self._take(end):
            self.script.spend()
            self.position += 1
            if char == "\\" and self._peek() in (end, "\\", "$"):
                char = self._peek()
                self.position += 1
            parts.append(char)
        return "".join(parts)

    def _skip_blanks(self) -> None:
        """Skips spaces, comments and continued lines, in the forms of bash and of PowerShell."""
        self.script.spend()
        while any(map(self._take, (" ", "\t", "\\\n", "`\n", "<#"))):
            self.script.spend()
            if self.text[self.position - 1] == "#":
                self._take_until("#>")
        if self._take("#"):
            self._take_until("\n")
            self.position -= 1

    def _skip_words(self, *closers: str) -> list[str]:
        """Reads and returns words that are no command. Substitutions inside them still run."""
        words = []
        while self._peek():
            self._skip_blanks()
            if (raw := self._peek()) in _WORD_ENDS:
                self.position += 1
            else:
                fields, raw = self._word()
                words += fields
            if raw in closers:
                break
        return words

    def _keyword(self, raw: str) -> bool:
        """Handles the first word of a command, if it is the shell's own syntax."""
        self._skip_blanks()
        if raw == "case":
            self._skip_words("in")
            self.commands("esac")
        elif raw == "[[":
            self._skip_words("]]")
        elif raw in ("for", "select", "function"):
            self.variables.pop(name := self._word()[1], None)
            self._skip_blanks()
            if raw != "function" and self._take("in "):
                self._loop(name, self._skip_words(";", "\n"))
        else:
            # PowerShell's `$result = npm install`.
            is_assigned = raw.startswith("$") and self.text[self.position + 2 : self.position + 3].isalpha()
            return raw in _BEFORE_A_COMMAND or (is_assigned and self._take("= "))
        return True

    def _loop(self, name: str, values: list[str]) -> None:
        """Reads the body of a `for` loop once for each value."""
        start = self.position
        for value in values[:_MAX_LOOP_VALUES]:
            self.position, self.variables[name] = start, value
            self.commands("done")
            if self.script.steps > _MAX_STEPS // 4:
                # The rest is kept for the commands after the loop.
                break

    def _parentheses(self) -> None:
        """Reads a subshell or arithmetic, after its opening parenthesis."""
        if self._peek() == "(":
            end, depth = self.position + 1, 1
            while depth and end < len(self.text):
                self.script.spend()
                depth += {"(": 1, ")": -1}.get(self.text[end], 0)
                end += 1
            if self.text.startswith(")", end):
                self._nested(self.text[self.position : end]).expanded_text()
                self.position = end + 1
                return
        self.script.spend(len(self.variables) // 10)
        outer = dict(self.variables), self.folders
        self.commands(")")
        self.variables, self.folders = outer

    def _nested(self, text: str, wrappers: Chain | None = None) -> "_Parser":
        """A parser for text inside this script. Its assignments and `cd` commands stay inside it."""
        return _Parser(text, self.script, self.variables, self.folders, wrappers or self.wrappers)

    def _redirection(self) -> str:
        if self._peek() not in "<>&" or self.text.startswith(("<(", ">("), self.position):
            return ""
        return next((operator for operator in _REDIRECTIONS if self._take(operator)), "")

    def _redirect(self, operator: str, outputs: list[tuple[str, bool, bool]]) -> _Input | None:
        is_stdout = not self.text.endswith(f" 2{operator}", 0, self.position)
        self._skip_blanks()
        fields, raw = self._word()
        if operator in (">", ">>", ">|", "&>", "&>>"):
            outputs.append((" ".join(fields), ">>" not in operator, is_stdout))
        if operator in ("<<", "<<-"):
            document, delimiter = _Input(), "".join(fields)
            self.here_documents.append(
                (document, delimiter, "\t" if "-" in operator else "", raw == delimiter)
            )
            return document
        return _Input(" ".join(fields)) if operator == "<<<" else None

    def _read_here_documents(self) -> None:
        documents, self.here_documents = self.here_documents, []
        for document, delimiter, indent, expands in documents:
            lines = []
            while self._peek() and (line := self._take_until("\n").lstrip(indent)) != delimiter:
                self.script.spend()
                lines.append(line)
            text = "\n".join(lines)
            document.text = self._nested(text).expanded_text() if expands else text
            if document.shell:
                self._nested(document.text, document.shell).commands()

    def _word(self) -> tuple[list[str], str]:
        """Reads a word. Returns the arguments that it expands to, and its source."""
        start = self.position
        if self._take("<(") or self._take(">("):
            self._parentheses()
            return ["$()"], "$()"
        if self._take("@'\n") or self._take('@"\n'):
            return [self._take_until(f"\n{self.text[start + 1]}@")], "@"
        fields: list[list[str]] = [[]]
        while (char := self._peek()) not in _WORD_ENDS:
            self.script.spend()
            self.position += 1
            if char == "'":
                fields[-1].append(self._take_until("'"))
            elif char == '"' and self.text.startswith(":\\", self.position + 1):
                # A Windows path may end with a backslash.
                fields[-1].append(self._take_until('"'))
            elif char == '"' or (char == "$" and self._take('"')):
                fields[-1].append(self.expanded_text('"'))
            elif char == "$" and self._take("'"):
                fields[-1].append(self._take_escaped_until("'").replace("\\n", "\n"))
            elif char in "$`":
                for index, piece in enumerate(self._expansion(char).replace("\n", " ").split(" ")):
                    if index:
                        fields.append([])
                    if piece:
                        fields[-1].append(piece)
            elif char != "\\":
                fields[-1].append(char)
            elif not self._take("\n"):
                fields[-1].append(self._peek())
                self.position += 1
        raw = self.text[start : self.position]
        if _is_windows_path(raw):
            return [raw], raw
        return ["".join(parts) for parts in fields if parts], raw

    def expanded_text(self, closer: str = "") -> str:
        """Reads text in which only `$`, backticks and backslashes are special, as in double quotes."""
        parts = []
        while self._peek():
            self.script.spend()
            plain = self.text[self.position : self.position + 200]
            for special in "$`\\" + closer:
                plain = plain.partition(special)[0]
            self.position += len(plain) or 1
            char = self.text[self.position - 1]
            if plain:
                parts.append(plain)
            elif char == closer:
                break
            elif char != "\\":
                parts.append(self._expansion(char))
            elif not self._take("\n"):
                parts.append(next((escaped for escaped in "$`\\" + closer if self._take(escaped)), char))
        return "".join(parts)

    def _expansion(self, char: str) -> str:
        """Reads what follows a `$` or a backtick, and returns its value."""
        self.script.depth += 1
        value, count = "$()", len(self.script.chains)
        if char == "`":
            # It is PowerShell's escape character if it has no partner, or stands before a lone n, r or t.
            following = self.text[self.position : self.position + 2]
            is_escape = following[:1] in "nrt" and not following.isalnum()
            if not is_escape and self.text.find("`", self.position) >= 0:
                self._nested(self._take_escaped_until("`")).commands()
        elif self._take("("):
            self._parentheses()
        elif self._take("{"):
            name, _, default = self.expanded_text("}").replace(":-", "-", 1).partition("-")
            value = self.variables.get(name, default if default and name.isidentifier() else f"${name}")
        else:
            start = self.position
            while self._peek().isalnum() or self._peek() == "_":
                self.script.spend()
                self.position += 1
            name = self.text[start : self.position]
            value = self.variables.get(name, f"${name}")
        match self.script.chains[count : count + 2]:
            case [[*_, ["which", program] | ["command", "-v", program]]]:
                value = program
            case [[["git", "rev-parse", "--show-toplevel"]]]:
                value = CHECKOUT_ROOT
            case [[["pwd"]]]:
                value = START_FOLDER
        if value == START_FOLDER:
            for folder in self.folders:
                is_absolute = folder.startswith(("/", "~", "$")) or folder[1:2] == ":"
                value = folder if is_absolute else f"{value}/{folder}"
        self.script.spend(len(value))
        self.script.depth -= 1
        return value

    def _finish(self, assignments: list[str], words: list[str], stdin: _Input | None) -> _Input | None:
        """Records a simple command. Returns its output, if that is known."""
        if not words or words[0] in _DECLARATIONS:
            for assignment in assignments:
                name, _, value = assignment.partition("=")
                if name.endswith("+"):
                    name = name[:-1]
                    value = self.variables.get(name, f"${name}") + value
                self.variables[name] = value
            words, assignments = words and words + assignments, []
        if not words:
            return None
        self._run([*self.wrappers, ["env", *assignments]] if assignments else self.wrappers, words, stdin)
        if words[0] in ("echo", "printf"):
            return _Input(" ".join(words[1:]).replace("\\n", "\n"))
        if len(words) == 1 and len(words[0].split(maxsplit=1)) > 1:
            # PowerShell prints a string that stands alone.
            return _Input(words[0])
        return stdin if words == ["cat"] else None

    def _run(self, wrappers: Chain, words: list[str], stdin: _Input | None) -> None:
        """Records a command or, if it is a wrapper, what it runs."""
        self.script.depth += 1
        self.script.spend(len(words))
        program, arguments = _program_name(words[0]), words[1:]
        name, count = program.lower(), len(self.script.chains)
        if name in _WRAPPERS:
            start = _wrapped_command_start(name, arguments)
            if arguments[start:]:
                command = arguments[start:]
                if name == "env" and "-S" in arguments[:start]:
                    command[:1] = command[0].split() or [""]
                self._run([*wrappers, [program, *arguments[:start]]], command, stdin)
        elif name in _EVALS:
            evaluated = self._nested(" ".join(arguments), [*wrappers, [program]])
            evaluated.commands()
            self.folders = evaluated.folders
        elif name in _WINDOWS_SHELLS:
            for index, argument in enumerate(arguments, 1):
                if argument.lower() in ("/c", "/k", "-c", "-command", "-file"):
                    shell = [program, *arguments[:index]]
                    self._nested(" ".join(arguments[index:]), [*wrappers, shell]).commands()
                    break
        elif name in _SHELLS:
            self._run_shell(wrappers, program, arguments, stdin)
        if len(self.script.chains) == count:
            self._record([*wrappers, [program, *arguments]])
        if name == "find":
            for command in _find_actions(arguments):
                self._run(wrappers, command, None)
        self._record_files(name, arguments, stdin)
        self.script.depth -= 1

    def _record(self, chain: Chain) -> None:
        folders = self.folders if len(self.folders) <= _MAX_FOLDER_CHANGES else ["$"]
        program, *arguments = chain[-1]
        self.script.chains.append(chain)
        self.script.folders.append(folders + _split_git(arguments)[0] if program == "git" else folders)

    def _write(
        self, path: list[str], source: _Input | None = None, old: str | None = "", name: str = ""
    ) -> None:
        self.script.spend(len(self.folders) + len(path))
        self.script.writes.append(([*self.folders, *path], old, source, name))

    def _record_files(self, program: str, arguments: list[str], stdin: _Input | None) -> None:
        """Follows `cd`, and records the files that a command changes."""
        options = [word for word in arguments if word.startswith("-")]
        operands = [word for word in arguments if word and not word.startswith("-")]
        if program in FOLDER_COMMANDS:
            self._change_folder(program, "-" if "-" in options else operands[-1] if operands else "$")
        elif program == "tee":
            for path in operands:
                self._write([path], stdin, "" if {"-a", "--append"}.intersection(options) else None)
        elif program in ("sed", "gsed", "perl") and any(map(is_in_place, options)):
            script_count = max(1, options.count("-e"))
            old, new = _replaced_texts(operands[:script_count])
            for path in operands[script_count:]:
                self._write([path], _Input(new), old)
        elif program in ("cp", "mv", "rm"):
            self._record_moves([], program, arguments)
        elif program in _WRITING_CMDLETS or program in _MOVING_CMDLETS:
            self._record_cmdlet(program, arguments, stdin)
        elif program == "git" and "-n" not in arguments:
            folders, command = _split_git(arguments)
            if command[:1] in (["rm"], ["mv"]):
                self._record_moves(folders, command[0], command[1:])

    def _change_folder(self, program: str, target: str) -> None:
        self.script.spend(len(self.folders) // 100)
        current = self.folders
        if program.startswith("push"):
            self.pushed_folders.append(current)
        if program.startswith("pop"):
            self.folders = self.pushed_folders.pop() if self.pushed_folders else ["$"]
        else:
            self.folders = self.previous_folders if target == "-" else [*current, target]
        self.previous_folders = current

    def _record_cmdlet(self, cmdlet: str, arguments: list[str], stdin: _Input | None) -> None:
        named, operands = {}, []
        words = iter(arguments)
        for word in words:
            if not word.startswith("-"):
                operands.append(word)
            else:
                option = word.lower()
                named[option] = "" if option in _CMDLET_SWITCHES or ":" in option else next(words, "")
        first = [named[option] for option in ("-path", "-literalpath", "-filepath") if option in named]
        operands = [*first, *operands, *filter(None, map(named.get, ("-destination", "-value")))]
        if "-whatif" in named or not operands:
            return
        if cmdlet in _MOVING_CMDLETS:
            paths = [path for operand in operands for path in operand.split(",") if path]
            self._record_moves([], _MOVING_CMDLETS[cmdlet], paths)
        else:
            appends = cmdlet == "add-content" or "-append" in named
            self._write(operands[:1], _Input(operands[1]) if operands[1:] else stdin, "" if appends else None)

    def _record_moves(self, folders: list[str], program: str, arguments: list[str]) -> None:
        """Records the destinations and the removed files of `cp`, `mv` or `rm`."""
        sources: list[str] = []
        target = ""
        words = iter(arguments)
        for word in words:
            option, _, value = word.partition("=")
            if word == "--":
                sources += words
            elif word in ("--help", "--dry-run"):
                return
            elif option in ("-t", "--target-directory"):
                target = (value or next(words, "$")) + "/"
            elif not word.startswith("-"):
                sources.append(word)
        if program != "rm" and sources and not target:
            target = sources.pop()
        for source in filter(None, sources):
            if program != "cp":
                self._write([*folders, source])
            if target:
                self._write([*folders, target], name=source.replace("\\", "/").rstrip("/").rpartition("/")[2])

    def _run_shell(self, wrappers: Chain, program: str, arguments: list[str], stdin: _Input | None) -> None:
        start, letters = 0, ""
        while start < len(arguments) and (option := arguments[start]).startswith(("-", "+")):
            is_long = option.startswith("--")
            letters += "" if is_long else option
            start += 2 if option in ("--rcfile", "--init-file") or (not is_long and option[-1] in "oO") else 1
        chain, operands = [*wrappers, [program, *arguments[:start]]], arguments[start:]
        if "n" in letters:
            return  # Only checks the syntax.
        if operands and "c" in letters:
            self._nested(operands[0], chain).commands()
        elif operands and "s" not in letters:
            # `bash deploy.sh` runs the same program as `./deploy.sh`.
            self._record([*wrappers, [program, *arguments]])
            self._run(wrappers, operands, stdin)
        elif stdin and stdin.text is None:
            stdin.shell = chain
        elif stdin and stdin.text:
            self._nested(stdin.text, chain).commands()


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()


def _is_windows_path(raw: str) -> bool:
    """Whether the backslashes in this unquoted word separate folders."""
    if "\\" not in raw or raw.startswith("\\") or any(char in raw for char in "'\" "):
        return False
    # In bash, nobody escapes a letter or a digit.
    return (
        raw.startswith((".\\", "..\\"))
        or any(name[:1].isalnum() for name in raw.split("\\")[1:])
        or raw[1:3] == ":\\"
    )


def _program_name(path: str) -> str:
    name = path.replace("\\", "/").rpartition("/")[2]
    return name[:-4] if name.lower().endswith(_WINDOWS_SUFFIXES) else name


def is_in_place(option: str) -> bool:
    """Whether this option of sed or perl makes it edit its files."""
    return option.lstrip("-Ernszplaw0123456789").startswith("i")


def _replaced_texts(scripts: list[str]) -> tuple[str, str]:
    """The text that scripts of sed or perl take out, and the text that they put in."""
    found = [groups for script in scripts for groups in re.findall(_REPLACEMENT, script[:10_000])]
    old = "\n".join(pattern for _, pattern, _, _ in found)
    new = "\n".join(replacement or line for _, _, replacement, line in found)
    return old.replace("\\", ""), new.replace("\\n", "\n").replace("\\", "")


def _split_git(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The folders of git's `-C` options, and its subcommand with the arguments."""
    folders, index = [], 0
    while index + 1 < len(arguments) and (option := arguments[index]).startswith("-"):
        if option == "-C":
            folders.append(arguments[index + 1])
        index += 2 if option in ("-C", "-c") else 1
    return folders, arguments[index:]


def _wrapped_command_start(wrapper: str, arguments: list[str]) -> int:
    """The index of the command among a wrapper's arguments. It is past their end if none is run."""
    with_value, without_command = (options.split() for options in _WRAPPERS[wrapper])
    index = 0
    while index < len(arguments) and (arguments[index].startswith("-") or _is_assignment(arguments[index])):
        word = arguments[index]
        index += 1
        is_short = word.startswith("-") and not word.startswith("--")
        options = [f"-{letter}" for letter in word[1:20]] if is_short else [word]
        for number, option in enumerate(options, 1):
            if option in without_command or option in ("--help", "--version"):
                return len(arguments)
            if option in with_value:
                # In `-n5` the value is the rest of the word.
                if number == len(options):
                    index += 1
                break
    return index + 1 if wrapper.endswith("timeout") else index


def _find_actions(arguments: list[str]) -> list[list[str]]:
    """The commands of `find -exec`."""
    commands: list[list[str]] = []
    is_inside = False
    for argument in arguments:
        if is_inside and argument not in (";", "+"):
            commands[-1].append(argument)
        elif is_inside := argument in ("-exec", "-execdir", "-ok", "-okdir"):
            commands.append([])
    return [command for command in commands if command]
