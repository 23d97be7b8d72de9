"""Make every small change to a piece of code: drop a part, flip a test, move a limit."""

import ast
from copy import deepcopy

OTHER = {
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
}
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def mutants(source):
    """Each as what was changed, and the changed source."""
    tree = ast.parse(source)
    seen = {ast.unparse(tree)}
    # The wording of a message is free, so nothing inside an f-string is changed.
    wording = [node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)]
    free = {id(inner) for node in wording for inner in ast.walk(node)}
    for node in ast.walk(tree):
        for change, new in [] if id(node) in free else changes(node):
            mutant = ast.unparse(ast.fix_missing_locations(deepcopy(tree, {id(node): new})))
            if mutant not in seen:
                seen.add(mutant)
                yield change, mutant


def changes(node):
    def but(**fields):
        return type(node)(**dict(ast.iter_fields(node)) | fields)

    def drops(field):
        parts = getattr(node, field)
        for n, part in enumerate(parts):
            yield f"drop {brief(part)}", but(**{field: parts[:n] + parts[n + 1 :]})

    def becomes(*others):
        return [(f"{brief(node)} -> {brief(other)}", other) for other in others]

    if isinstance(node, ast.stmt) and not isinstance(node, DEFINITIONS):
        yield f"drop {brief(node)}", ast.Pass()
    match node:
        case ast.If(test) | ast.IfExp(test) | ast.While(test):
            for value in (True, False):
                yield f"{brief(test)} -> {value}", but(test=ast.Constant(value))
        case ast.For(iter=items) | ast.comprehension(iter=items):
            for part in ("[:1]", "[1:]"):
                fewer = ast.parse(f"list({ast.unparse(items)}){part}", mode="eval").body
                yield f"{brief(items)} -> only {part}", but(iter=fewer)
            if isinstance(node, ast.comprehension):
                yield from drops("ifs")
        case ast.Compare(ops=ops):
            for n, op in enumerate(ops):
                others = OTHER[type(op)]
                yield from becomes(*(but(ops=[*ops[:n], one(), *ops[n + 1 :]]) for one in others))
        case ast.BinOp(left, op, right):
            yield from becomes(left, right, *(but(op=one()) for one in OTHER.get(type(op), [])))
        case ast.AugAssign(target, _, value):
            yield from becomes(ast.Assign([target], value, lineno=0))
        case ast.BoolOp(op, values):
            yield from becomes(*values, but(op=ast.Or() if isinstance(op, ast.And) else ast.And()))
        case ast.UnaryOp(operand=operand):
            yield from becomes(operand)
        case ast.Constant(bool(value)):
            yield from becomes(ast.Constant(not value))
        case ast.Constant(int(value) | float(value)):
            yield from becomes(ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(str(text)) if " " not in text:
            yield from becomes(ast.Constant(f"{text}x"))
        case ast.Call(function, arguments):
            yield from drops("keywords")
            if len(arguments) == 1 and not isinstance(arguments[0], ast.Starred | ast.Constant):
                yield from becomes(arguments[0])
            if isinstance(function, ast.Attribute) and not arguments and not node.keywords:
                yield from becomes(function.value)
        case ast.Dict(keys, values):
            for n, key in enumerate(keys):
                rest = but(keys=keys[:n] + keys[n + 1 :], values=values[:n] + values[n + 1 :])
                yield f"drop the key {brief(key or values[n])}", rest
        case ast.List() | ast.Tuple() | ast.Set():
            yield from drops("elts")
        case ast.Try(body, handlers):
            yield from drops("handlers") if len(handlers) > 1 else []
            yield f"unguard {brief(body[0])}", ast.If(ast.Constant(True), body, [])
        case ast.Break():
            yield from becomes(ast.Continue())
        case ast.Continue():
            yield from becomes(ast.Break())


def brief(node):
    return ast.unparse(node).strip().splitlines()[0][:60]
