"""Finds a file's symbols (definitions in code, headings in Markdown) and resolves typed names to them.

Code is parsed with ast-grep, which ships every grammar in one wheel. The parsers are slow to import, so they
are imported on first use.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

from gitjournal.records.citation import Lines

if TYPE_CHECKING:
    from ast_grep_py import SgNode


MARKDOWN = "markdown"

_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt kts",
    "csharp": "cs",
    "c": "c",
    "cpp": "h cc cpp cxx hh hpp hxx",
    "ruby": "rb rake",
    "php": "php",
    "swift": "swift",
    "bash": "sh bash zsh",
    MARKDOWN: "md markdown mdx",
}
_BY_SUFFIX = {
    f".{suffix}": language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()
}
_BY_PROGRAM = {b"sh": "bash", b"python": "python", b"node": "javascript", b"ruby": "ruby"}
_SHEBANG = re.compile(rb"#!.{0,100}?\b(?:ba|da|k|z)?(sh|python|node|ruby)[\d.]*\s")

MAX_PARSED_BYTES = 2 * 1024 * 1024

# Its closing line would be parsed as a heading's underline.
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---$", re.DOTALL | re.MULTILINE)

_MAX_DEPTH = 100
# Finding a node's position costs a scan of its line, which in minified code is the whole file.
_MAX_LINE_LENGTH = 10_000
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
# Nodes that contain local variables, other than named functions.
_BODIES = {
    *_FUNCTION_VALUES,
    *("func_literal", "lambda_literal", "lambda_expression", "do_block", "static_initializer"),
    *("anonymous_initializer", "secondary_constructor", "computed_property", "getter", "setter"),
    *("for_statement", "command"),
}
# Nodes around a definition that add its keywords, modifiers or decorators.
_WRAPPERS = {
    *("decorated_definition", "export_statement", "template_declaration", "lexical_declaration"),
    *("variable_declaration", "field_declaration", "constant_declaration", "const_declaration"),
    "property_declaration",
}
_LEADING_KINDS = ("attribute_item", "decorator")
_TRAILING_KINDS = ("getter", "setter")
_NEED_A_BODY = ("struct_specifier", "union_specifier", "enum_specifier", "class_specifier")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_NAME = re.compile(r"operator\s*[^\w\s]+|[#~]?[\w$][\w$-]*[?!=]?|^[-+*/%<=>!~^&|\[\]@]+$")
_IGNORED_NAME_PARTS = ("prototype", "mut", "dyn")

_COMMENT_KINDS = {
    "rust": ("line_comment", "block_comment"),
    "java": ("line_comment", "block_comment"),
    "kotlin": ("line_comment", "multiline_comment"),
    "swift": ("comment", "multiline_comment"),
}
_DOCSTRING = {
    "kind": "string",
    "inside": {"kind": "expression_statement"},
    "not": {"has": {"kind": "interpolation"}},
}
_CONFIG_SUFFIXES = (".yaml", ".yml", ".toml", ".ini", ".cfg")
_CONFIG_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# Comments that a compiler, a linter or another tool obeys.
_DIRECTIVE = re.compile(
    r"#!|//go:|/// *<reference|[#/* ]+(noqa|nolint|type:|pragma|eslint|@ts-|pylint:|shellcheck|frozen_string_literal)"
)


class _Role(Enum):
    FUNCTION = auto()
    TYPE = auto()
    VALUE = auto()
    """A constant, variable or field. Those inside a function are not symbols."""
    DECLARATION = auto()
    """A prototype or an `impl` block, which counts as the symbol only if the file has no definition."""


def _roles(functions: str, types: str, values: str, declarations: str = "") -> dict[str, _Role]:
    lists = zip(_Role, (functions, types, values, declarations), strict=True)
    return {kind: role for role, kinds in lists for kind in kinds.split()}


_SCRIPT = _roles(
    "function_declaration generator_function_declaration method_definition",
    "class_declaration",
    "variable_declarator assignment_expression pair",
)
_TYPESCRIPT = _SCRIPT | _roles(
    "",
    "abstract_class_declaration interface_declaration enum_declaration type_alias_declaration internal_module",
    "public_field_definition enum_assignment property_signature",
    "function_signature method_signature abstract_method_signature",
)
_C = _roles(
    "function_definition preproc_function_def",
    "struct_specifier union_specifier enum_specifier type_definition",
    "declaration field_declaration enumerator preproc_def",
)

_ROLES_BY_LANGUAGE = {
    "python": _roles("function_definition", "class_definition type_alias_statement", "assignment"),
    "javascript": _SCRIPT | {"field_definition": _Role.VALUE},
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "go": _roles(
        "function_declaration method_declaration method_elem",
        "type_spec type_alias",
        "const_spec var_spec field_declaration",
    ),
    "rust": _roles(
        "function_item function_signature_item macro_definition",
        "struct_item enum_item union_item trait_item type_item associated_type mod_item",
        "const_item static_item enum_variant field_declaration",
        "impl_item",
    ),
    "java": _roles(
        "method_declaration constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
        "variable_declarator enum_constant",
    ),
    "kotlin": _roles(
        "function_declaration",
        "class_declaration object_declaration type_alias",
        "property_declaration enum_entry",
    ),
    "csharp": _roles(
        "method_declaration constructor_declaration property_declaration local_function_statement",
        "class_declaration interface_declaration struct_declaration enum_declaration record_declaration"
        " delegate_declaration",
        "variable_declarator enum_member_declaration",
    ),
    "c": _C,
    "cpp": _C | _roles("", "class_specifier alias_declaration", "", "namespace_definition"),
    "ruby": _roles("method singleton_method", "class module", "assignment"),
    "php": _roles(
        "function_definition method_declaration",
        "class_declaration interface_declaration trait_declaration enum_declaration",
        "const_element property_element enum_case",
    ),
    "swift": _roles(
        "function_declaration protocol_function_declaration init_declaration",
        "class_declaration protocol_declaration typealias_declaration",
        "property_declaration enum_entry",
    ),
    "bash": _roles("function_definition", "", "variable_assignment"),
}


def language_of(path: str, data: bytes = b"") -> str | None:
    """A file's language, by its suffix or else its `#!` line."""
    script = _SHEBANG.match(data)
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower()) or (_BY_PROGRAM[script[1]] if script else None)


@dataclass(frozen=True)
class Symbol:
    name: str
    """Qualified, as in `Cart.total`. A heading's name is its anchor, as in `retry-policy`."""
    lines: Lines


@dataclass(frozen=True)
class Outline:
    symbols: tuple[Symbol, ...] = ()
    is_complete: bool = False
    """False where a symbol may have been missed, as after a syntax error."""

    def named(self, name: str) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.name == name]

    def matching(self, name: str) -> list[Symbol]:
        """The symbols of exactly this name, or else those whose name ends with it."""
        return self.named(name) or [symbol for symbol in self.symbols if symbol.name.endswith(f".{name}")]


def outline_of(path: str, data: bytes) -> Outline:
    """Empty for a file that is too large, or in no known language."""
    language = language_of(path, data)
    return _outline(language, data) if language and len(data) <= MAX_PARSED_BYTES else Outline()


@lru_cache(maxsize=8)
def without_comments(path: str, source: str) -> str:
    """The text without comments and docstrings, with its lines where they were. Directives to tools are kept."""
    language = language_of(path, source[:200].encode())
    if language is None or language == MARKDOWN or max(map(len, source.split("\n"))) > _MAX_LINE_LENGTH:
        return _CONFIG_COMMENT.sub("", source) if path.endswith(_CONFIG_SUFFIXES) else source
    from ast_grep_py import SgRoot

    rules: list[Any] = [{"kind": kind} for kind in _COMMENT_KINDS.get(language, ("comment",))]
    if language == "python":
        rules.append(_DOCSTRING)
    parts, position = [], 0
    for node in SgRoot(source, language).root().find_all(any=rules):
        place, text = node.range(), node.text()
        if place.start.index >= position and not _DIRECTIVE.match(text):
            parts += [source[position : place.start.index], "\n" * text.count("\n")]
            position = place.end.index
    return "".join([*parts, source[position:]])


def own_name(name: str) -> str:
    """`total` for `Cart.total`."""
    return name.rpartition(".")[2]


def stored_form(path: str, typed: str) -> str:
    """A typed name as outlines spell it: `Cart.total` for `Cart::total()` or `Cart#total`."""
    if language_of(path) == MARKDOWN:
        return _anchor(typed)
    return re.sub(r"(?:::|->|(?<=\w)#)\$?(?=.)|^\$(?=.)", ".", typed.strip().removesuffix("()")).lstrip(".")


def _anchor(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.strip().lower()).replace(" ", "-")


@lru_cache(maxsize=16)
def _outline(language: str, data: bytes) -> Outline:
    lines = data.splitlines()
    source = b"\n".join([*lines, b""]).decode("utf-8-sig", "replace")
    if language == MARKDOWN:
        named_ranges, is_complete = [(_anchor(title), place) for title, place in sections(source)], True
    else:
        found, is_complete = _find_definitions(source, language)
        defined = {parts for parts, _, role in found if role is not _Role.DECLARATION}
        named_ranges = [
            (".".join(parts), place)
            for parts, place, role in found
            if role is not _Role.DECLARATION or parts not in defined
        ]
    symbols = (Symbol(name, _trim_blank_end(lines, *place)) for name, place in named_ranges if name)
    return Outline(tuple(dict.fromkeys(symbols)), is_complete)


def _trim_blank_end(lines: list[bytes], first: int, last: int) -> Lines:
    last = min(last, len(lines))
    while last > first and not lines[last - 1].strip():
        last -= 1
    return first, last


def sections(source: str) -> list[tuple[str, Lines]]:
    """Each heading's text, and its lines up to the next heading of the same or a higher level."""
    from markdown_it import MarkdownIt

    source = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), source)
    parser, end = MarkdownIt(), source.count("\n") + 1
    headings: list[tuple[str, Lines]] = []
    next_at: dict[str, int] = {}
    for opening, inline in reversed(list(pairwise(MarkdownIt().disable("inline").parse(source)))):
        if opening.type == "heading_open" and opening.map:
            words = parser.parseInline(inline.content)[0].children or ()
            title = "".join(word.content for word in words if word.type in ("text", "code_inline"))
            last = min((line for tag, line in next_at.items() if tag <= opening.tag), default=end)
            headings.append((title, (opening.map[0] + 1, last)))
            next_at[opening.tag] = opening.map[0]
    return headings[::-1]


class _Definition(NamedTuple):
    parts: tuple[str, ...]
    lines: Lines
    role: _Role


class _NodeContext(NamedTuple):
    """A node with its siblings and parent. They are passed down, since ast-grep's lookups restart at the root."""

    siblings: list[SgNode]
    position: int
    parent: _NodeContext | None
    scope: tuple[str, ...]
    is_local: bool

    @property
    def node(self) -> SgNode:
        return self.siblings[self.position]

    def sibling_kind(self, step: int) -> str | None:
        position = self.position + step
        return self.siblings[position].kind() if 0 <= position < len(self.siblings) else None


def _find_definitions(source: str, language: str) -> tuple[list[_Definition], bool]:
    """What a text defines, in order, and whether all of it could be parsed."""
    from ast_grep_py import SgRoot

    parsed = "\n".join(line if len(line) <= _MAX_LINE_LENGTH else "" for line in source.split("\n"))
    root, roles = SgRoot(parsed, language).root(), _ROLES_BY_LANGUAGE[language]
    definitions: list[_Definition] = []
    is_complete = parsed == source
    stack = [(0, _NodeContext([root], 0, None, (), False))]
    while stack:
        depth, context = stack.pop()
        node, scope = context.node, context.scope
        kind = node.kind()
        is_complete = is_complete and kind != "ERROR" and depth < _MAX_DEPTH
        if kind in roles and (role := _role_of(node, roles[kind], context.is_local)):
            names = [(*scope, *name) for name in _defined_names(node, language) if name]
            definitions += (_Definition(name, _definition_lines(context), role) for name in names)
            # `typedef struct cart {...} Cart` defines both names side by side.
            if names and kind not in ("type_definition", "declaration"):
                scope = names[0]
        is_body = kind in _BODIES or roles.get(kind) is _Role.FUNCTION
        is_local = is_body or (context.is_local and roles.get(kind) is not _Role.TYPE)
        children = node.children() if depth < _MAX_DEPTH else []
        stack += (
            (depth + 1, _NodeContext(children, position, context, scope, is_local))
            for position in reversed(range(len(children)))
            if not children[position].is_leaf()
        )
    return definitions, is_complete


def _role_of(node: SgNode, default_role: _Role, is_local: bool) -> _Role | None:
    """The node's role. None if it defines no symbol, like a local variable or the use of a struct."""
    kind = node.kind()
    if kind in _NEED_A_BODY and not node.field("body"):
        return None
    if kind == "type_definition" and (aliased := node.field("type")) and not aliased.field("body"):
        return _Role.DECLARATION
    if (keyword := node.field("declaration_kind")) and keyword.text() == "extension":
        return _Role.DECLARATION
    if default_role is not _Role.VALUE or kind == "preproc_def":
        return default_role
    if (value := node.field("value") or node.field("right")) and value.kind() in _FUNCTION_VALUES:
        return _Role.FUNCTION
    if is_local:
        return None
    declarator = node.field("declarator")
    layers = _declarators(declarator) if declarator else []
    is_prototype = len(layers) > 1 and layers[-2].kind() == "function_declarator"
    return _Role.DECLARATION if is_prototype else _Role.VALUE


def _defined_names(node: SgNode, language: str) -> Iterator[tuple[str, ...]]:
    """Each name that a node defines, prefixed with its owning type."""
    owner: tuple[str, ...] = ()
    if receiver := node.field("receiver"):
        owner = _name_parts(receiver.text())[-1:]
    if node.kind() == "init_declaration":
        yield ("init",)
    elif node.kind() == "impl_item":
        yield from (_name_parts(child.text())[-1:] for child in node.field_children("type"))
    else:
        yield from ((*owner, *_name_parts(child.text())) for child in _name_nodes(node, language))


def _name_nodes(node: SgNode, language: str) -> list[SgNode]:
    if language == "kotlin":
        named = [child for child in node.children() if child.kind() == "variable_declaration"] or [node]
        return [child for child in named[0].children() if child.kind().endswith("_identifier")][:1]
    if node.kind() == "const_element":
        return node.children()[:1]
    if declared := node.field_children("declarator"):
        return [_declarators(child)[-1] for child in declared]
    for field in ("name", "left", "key", "property"):
        if named := node.field_children(field):
            # Swift's grammar also calls a function's return type its name.
            named = named if language == "go" or node.kind() == "enum_entry" else named[:1]
            return [name for child in named for name in _unpack_names(child)]
    return []


def _unpack_names(name: SgNode) -> list[SgNode]:
    """The names in `a, b = ...`. An assignment to an item defines none."""
    if name.kind().endswith(("_pattern", "pattern_list", "assignment_list")):
        return [child for child in name.children() if child.is_named_leaf() and child.kind() != "comment"]
    return [] if name.kind().startswith(("subscript", "attribute", "element_", "call")) else [name]


def _declarators(node: SgNode) -> list[SgNode]:
    """The layers of a C declarator, such as `*(*name)(int)`, down to the name."""
    layers = [node]
    while node.kind().endswith("declarator") and (
        inner := node.field("declarator") or next(reversed(node.named_children()), None)
    ):
        layers.append(node := inner)
    return layers


def _name_parts(written: str) -> tuple[str, ...]:
    """`("Cart", "total")` for `Cart<T>::total` or `Cart.prototype.total`."""
    plain, count = written[:300], 1
    while count and "operator" not in plain and plain[:1] not in "<[":
        plain, count = _TYPE_ARGUMENTS.subn("", plain)
    *owners, name = [part.lstrip("$") or part for part in _NAME.findall(plain)] or [""]
    return (*(part for part in owners if part not in _IGNORED_NAME_PARTS), name) if name else ()


def _definition_lines(context: _NodeContext) -> Lines:
    """A definition's lines with its decorators and attributes, and without the comment above it."""
    while context.parent and context.parent.node.kind() in _WRAPPERS and not _is_in_a_group(context):
        context = context.parent
    before = after = 0
    while context.sibling_kind(before - 1) in _LEADING_KINDS:
        before -= 1
    while context.sibling_kind(after + 1) in _TRAILING_KINDS:
        after += 1
    start = context.siblings[context.position + before].range().start
    end = context.siblings[context.position + after].range().end
    return start.line + 1, end.line + (end.column > 0)


def _is_in_a_group(context: _NodeContext) -> bool:
    """Whether it shares its declaration with others, as in Go's `const (...)`."""
    kind = context.node.kind()
    return kind.endswith(("_spec", "_declarator", "_element")) and any(
        context.sibling_kind(step) in (kind, ",", "(", ")", "comment") for step in (-1, 1)
    )
