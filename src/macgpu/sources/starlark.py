"""Follow a WORKSPACE and the .bzl files that it loads, far enough to see each rule's arguments.

Starlark's grammar is a part of Python's, so `ast` parses it. Nothing is executed: this walks the tree, with
strings, lists and dicts as its only values. What it cannot work out is UNKNOWN, and does not stop it.
"""

import ast
import operator
import posixpath
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

UNKNOWN: Any = object()

_Scope = MutableMapping[str, Any]
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
    ast.Not: operator.not_,
    ast.USub: operator.neg,
}
_METHODS = {"format", "join", "replace", "split", "strip", "lower", "upper", "startswith", "endswith"}
_METHODS |= {"get", "items", "keys", "values", "append", "extend", "update"}


@dataclass(frozen=True)
class Function:
    node: ast.FunctionDef
    file: str
    scope: _Scope


@dataclass(frozen=True)
class Rule:
    """What is called but not followed: a repository rule, or a name whose `origin` was not read."""

    name: str
    origin: str = ""
    downloads: bool = False


@dataclass(frozen=True)
class Call:
    rule: Rule
    arguments: dict[str, Any]
    file: str
    line: int


class _Return(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


def is_known(value: Any) -> bool:
    if isinstance(value, dict):
        return is_known(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(is_known, value))
    return value is None or isinstance(value, str | int)


def _attempt(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    try:
        return function(*arguments, **named) if is_known([arguments, named]) else UNKNOWN
    except (AttributeError, LookupError, TypeError, ValueError):
        return UNKNOWN


def _downloads(function: Any, seen: set[ast.AST]) -> bool:
    """Whether a rule's implementation, or a function that it names, may download something."""
    if not isinstance(function, Function) or function.node in seen:
        return False
    seen.add(function.node)
    return any(
        (isinstance(node, ast.Attribute) and node.attr in ("download", "download_and_extract"))
        or (isinstance(node, ast.Name) and _downloads(function.scope.get(node.id), seen))
        for node in ast.walk(function.node)
    )


@dataclass
class Workspace:
    """After `load("WORKSPACE")`, `calls` has every call of a rule. `unread` is {file: why not}."""

    root: Path
    calls: list[Call] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    _modules: dict[str, _Scope] = field(default_factory=dict)
    _running: set[ast.AST] = field(default_factory=set)

    def load(self, file: str) -> _Scope:
        if file not in self._modules:
            scope = self._modules.setdefault(file, {})
            try:
                with warnings.catch_warnings(record=True):  # Python dislikes some of Starlark's escapes.
                    module = ast.parse((self.root / file).read_bytes())
            except (OSError, SyntaxError, ValueError) as error:
                self.unread[file] = getattr(error, "strerror", None) or str(error)
            else:
                self._body(module.body, scope, file)
        return self._modules[file]

    def _body(self, statements: list[ast.stmt], scope: _Scope, file: str) -> Any:
        try:
            self._run(statements, scope, file)
        except _Return as returned:
            return returned.value
        return None

    def _run(self, statements: list[ast.stmt], scope: _Scope, file: str) -> None:
        for node in statements:
            match node:
                case ast.FunctionDef():
                    scope[node.name] = Function(node, file, scope)
                case ast.Expr(ast.Call(ast.Name("load")) as call):
                    self._load_names(call, scope, file)
                case ast.Expr(value):
                    self._value(value, scope, file)
                case ast.Assign([target], value):
                    self._assign(target, self._value(value, scope, file), scope, file)
                case ast.AugAssign(target, op, value):
                    self._assign(target, self._value(ast.BinOp(target, op, value), scope, file), scope, file)
                case ast.Return(value):
                    raise _Return(self._value(value, scope, file))
                case ast.For(target, items, body):
                    for _ in self._loop(target, items, scope, file):
                        self._run(body, scope, file)
                case ast.If(test, body, orelse) if is_known(truth := self._value(test, scope, file)):
                    self._run(body if truth else orelse, scope, file)
                case ast.If(_, body, orelse):  # Either may run, so neither decides a value.
                    changes: _Scope = {}
                    for branch in (body, orelse):
                        own: _Scope = {}
                        self._body(branch, ChainMap(own, scope), file)
                        changes.update(dict.fromkeys(own, UNKNOWN))
                    scope.update(changes)

    def _loop(self, target: ast.expr, items: ast.expr, scope: _Scope, file: str) -> Iterator[None]:
        values = self._value(items, scope, file)
        for value in list(values) if isinstance(values, list | tuple | dict) else [UNKNOWN]:
            self._assign(target, value, scope, file)
            yield

    def _assign(self, target: ast.expr, value: Any, scope: _Scope, file: str) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                fits = isinstance(value, list | tuple) and len(value) == len(parts)
                for part, item in zip(parts, value if fits else [UNKNOWN] * len(parts), strict=True):
                    self._assign(part, item, scope, file)
            case ast.Subscript(owner, key) if isinstance(table := self._value(owner, scope, file), dict):
                name = self._value(key, scope, file)
                table[name if isinstance(name, str) else UNKNOWN] = value

    def _load_names(self, call: ast.Call, scope: _Scope, file: str) -> None:
        label, *names = [str(self._value(node, scope, file)) for node in call.args] or [""]
        aliases = {str(each.arg): str(self._value(each.value, scope, file)) for each in call.keywords}
        path = PurePosixPath("" if "//" in label else f"{file}/..", *label.split("//")[-1].split(":"))
        module = {} if label.startswith("@") and not label.startswith("@//") else self.load(_plain(path))
        for alias, name in ({name: name for name in names} | aliases).items():
            scope[alias] = module.get(name, Rule(name, label))

    def _value(self, node: ast.expr | None, scope: _Scope, file: str) -> Any:
        def value(part: ast.expr | None) -> Any:
            return self._value(part, scope, file)

        match node:
            case None:
                return None
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return scope.get(name, Rule(name))
            case ast.Attribute(ast.Name("native"), name):
                return Rule(name)
            case ast.List(items):
                return list(map(value, items))
            case ast.Tuple(items):
                return tuple(map(value, items))
            case ast.Dict(keys, items):
                names = (name if isinstance(name, str | int) else UNKNOWN for name in map(value, keys))
                return dict(zip(names, map(value, items), strict=True))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return _attempt(_OPERATORS[type(op)], value(left), value(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _attempt(_OPERATORS[type(op)], value(operand))
            case ast.Subscript(owner, ast.Slice(start, stop, None)):
                return _attempt(lambda items, a, b: items[a:b], value(owner), value(start), value(stop))
            case ast.Subscript(owner, key):
                return _attempt(operator.getitem, value(owner), value(key))
            case ast.IfExp(test, body, orelse) if is_known(truth := value(test)):
                return value(body if truth else orelse)
            case ast.ListComp(item, [ast.comprehension(target, items, [])]):
                inner = ChainMap({}, scope)
                return [self._value(item, inner, file) for _ in self._loop(target, items, inner, file)]
            case ast.Call():
                return self._call(node, scope, file)
        for inner_node in _outermost_calls(node):  # Its value is lost, but not a rule that it calls.
            value(inner_node)
        return UNKNOWN

    def _call(self, node: ast.Call, scope: _Scope, file: str) -> Any:
        arguments = [self._value(argument, scope, file) for argument in node.args]
        named: dict[str, Any] = {}
        for keyword in node.keywords:
            given = self._value(keyword.value, scope, file)
            is_table = isinstance(given, dict) and UNKNOWN not in given
            named |= {keyword.arg: given} if keyword.arg else given if is_table else {"url": UNKNOWN}
        if isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS:
            return _method(self._value(node.func.value, scope, file), node.func.attr, arguments, named)
        callee = self._value(node.func, scope, file)
        if isinstance(callee, Function):
            return self._follow(callee, arguments, named)
        if callee == Rule("repository_rule"):
            implementation = named.get("implementation", next(iter(arguments), None))
            return Rule("a repository rule", downloads=_downloads(implementation, set()))
        if callee == Rule("dict"):
            return _attempt(dict, *arguments, **named)
        if callee not in (Rule("struct"), Rule("Label")):
            origin = f"an expression in {file}" if isinstance(node.func, ast.Name) else ""
            rule = callee if isinstance(callee, Rule) else Rule(ast.unparse(node.func), origin)
            self.calls.append(Call(rule, named, file, node.lineno))
        return UNKNOWN

    def _follow(self, function: Function, arguments: list[Any], named: dict[str, Any]) -> Any:
        if function.node in self._running:  # Starlark has no recursion.
            return UNKNOWN
        signature = function.node.args
        names = [parameter.arg for parameter in signature.args]
        defaults = [self._value(node, function.scope, function.file) for node in signature.defaults]
        own = dict.fromkeys(names, UNKNOWN) | dict(zip(reversed(names), reversed(defaults), strict=False))
        own |= dict(zip(names, arguments, strict=False)) | {k: v for k, v in named.items() if k in names}
        if signature.kwarg:
            own[signature.kwarg.arg] = {key: value for key, value in named.items() if key not in names}
        self._running.add(function.node)
        result = self._body(function.node.body, ChainMap(own, function.scope), function.file)
        self._running.remove(function.node)
        return result


def _method(owner: Any, name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
    if isinstance(owner, list) and name in ("append", "extend") and not is_known(arguments):
        owner.append(UNKNOWN)
    if not isinstance(owner, str | list | dict) or not hasattr(owner, name):
        return UNKNOWN
    result = _attempt(getattr(owner, name), *arguments, **named)
    return list(result) if name in ("items", "keys", "values") and result is not UNKNOWN else result


def _outermost_calls(node: ast.AST) -> Iterator[ast.Call]:
    for child in ast.iter_child_nodes(node):
        yield from [child] if isinstance(child, ast.Call) else _outermost_calls(child)


def _plain(path: PurePosixPath) -> str:
    """A path that stays inside the workspace."""
    return posixpath.normpath(f"/{path}").lstrip("/")
