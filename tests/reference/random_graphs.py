"""Random models and rows, small enough that cycles and overlaps are common."""

from sayso.base.errors import InputError
from sayso.relations.language import parse_model
from tests.reference.relations import Row

USERS = ["ann", "bob", "cy"]
OBJECTS = {"team": ["team:1", "team:2"], "doc": ["doc:1", "doc:2", "doc:3"]}
RELATIONS = ["a", "b", "c"]
CONTEXTS = [{}, {"level": 1}, {"level": 2}, {"level": 3}]

_FORMS = ["user", "user", "user", "user:*", "team#a", "team#b", "doc#a", "team"]


def random_model(rng, operators=("or", "or", "and", "but not")):
    """One that loads."""
    while True:
        model = {"user": {}} | {type: _relations(rng, operators) for type in OBJECTS}
        try:
            parse_model(model_text(model))
        except InputError as error:
            assert "circle" in error.cause or "twice" in error.cause, model_text(model)
        else:
            return model


def _relations(rng, operators):
    links = _with_conditions(rng, rng.choice([["team"], ["doc"], ["team", "doc"], ["doc", "user"]]))
    defined = {name: _expression(rng, operators, depth=2, first=True) for name in RELATIONS}
    return {"parent": ("direct", links), **defined}


def _expression(rng, operators, depth, first):
    if depth and rng.random() < 0.3 * depth:
        operator = rng.choice(operators)
        count = 2 if operator == "but not" else rng.choice([2, 2, 3])
        sides = [_expression(rng, operators, depth - 1, first and not at) for at in range(count)]
        return (operator, *sides)
    if first and rng.random() < 0.85:
        return ("direct", _with_conditions(rng, sorted(set(rng.sample(_FORMS, 3)))))
    other = rng.choice(RELATIONS)
    return rng.choice([("computed", other), ("from", other, "parent")])


def _with_conditions(rng, forms):
    return forms + [f"{form} with cleared" for form in forms if rng.random() < 0.2]


def model_text(model):
    lines = ["model", "  schema 1.1"]
    for type, relations in model.items():
        lines += [f"type {type}", "  relations"] if relations else [f"type {type}"]
        lines += [f"    define {name}: {_text(each)}" for name, each in relations.items()]
    if any("with cleared" in line for line in lines):
        lines.append("condition cleared(level: int) { level >= 2 }")
    return "\n".join(lines) + "\n"


def _text(expression):
    match expression:
        case ("direct", forms):
            return f"[{', '.join(forms)}]"
        case ("computed", relation):
            return relation
        case ("from", relation, link):
            return f"{relation} from {link}"
        case (operator, *sides):
            return f"({f' {operator} '.join(map(_text, sides))})"


def random_rows(rng, model, count):
    """Up to `count` that the model permits."""
    rows = {}
    for _ in range(count):
        type = rng.choice(list(OBJECTS))
        relation = rng.choice(list(model[type]))
        if forms := _forms(model[type][relation]):
            form, _, condition = rng.choice(forms).partition(" with ")
            context = (rng.choice(CONTEXTS) or None) if condition and rng.random() < 0.5 else None
            key = (_user(rng, form), relation, rng.choice(OBJECTS[type]))
            rows[key] = Row(*key, condition or None, context)
    return list(rows.values())


def _forms(expression):
    if expression[0] in ("computed", "from"):
        return []
    return expression[1] if expression[0] == "direct" else _forms(expression[1])


def _user(rng, form):
    type, mark, relation = form.partition("#")
    if type == "user":
        return f"user:{rng.choice(USERS)}"
    return form if form == "user:*" else rng.choice(OBJECTS[type]) + mark + relation
