"""The relation check, written to be obviously right. It shares no code with the real one.

A model is `{type: {relation: expression}}`, and an expression is one of
`("direct", forms)`, `("computed", relation)`, `("from", relation, link)`,
`("or", *sides)`, `("and", *sides)` and `("but not", base, excluded)`.
"""

from typing import NamedTuple

YES, NO = "yes", "no"
CIRCULAR = "circular"  # the answer waits on itself
BROKEN = "broken"  # the answer waits on a condition that lacks its parameter


class Row(NamedTuple):
    user: str
    relation: str
    object: str
    condition: str | None = None
    context: dict | None = None


def any_of(answers):
    return next((each for each in (YES, BROKEN, CIRCULAR) if each in answers), NO)


def all_of(answers):
    return next((each for each in (NO, BROKEN, CIRCULAR) if each in answers), YES)


def opposite(answer):
    return {YES: NO, NO: YES}.get(answer, answer)


def condition_of(row, context):
    """There is one condition, `level >= 2`. The row's own value comes before the caller's."""
    if row.condition is None:
        return YES
    values = context | (row.context or {})
    if "level" not in values:
        return BROKEN
    return YES if values["level"] >= 2 else NO


def check(model, rows, user, relation, object, context, above=()):
    if (relation, object) in above:
        return CIRCULAR
    names = (user,) if "#" in user else (user, f"{type_of(user)}:*")

    def ask(other_relation, other_object):
        trail = (*above, (relation, object))
        return check(model, rows, user, other_relation, other_object, context, trail)

    def through(row, onward):
        holds = condition_of(row, context)
        return onward(row) if holds == YES else holds

    def names_user(row):
        if row.user in names:
            return YES
        group, membership = row.user.split("#")
        return ask(membership, group)

    def rows_of(name):
        return [row for row in rows if (row.relation, row.object) == (name, object)]

    def value(expression):
        match expression:
            case ("direct", _):
                # A row that names somebody else is no use, whatever its condition would say.
                useful = [row for row in rows_of(relation) if row.user in names or "#" in row.user]
                return any_of([through(row, names_user) for row in useful])
            case ("computed", other):
                return ask(other, object)
            case ("from", other, link):
                links = [row for row in rows_of(link) if other in model[type_of(row.user)]]
                return any_of([through(row, lambda row: ask(other, row.user)) for row in links])
            case ("or", *sides):
                return any_of([value(side) for side in sides])
            case ("and", *sides):
                return all_of([value(side) for side in sides])
            case ("but not", base, excluded):
                return all_of([value(base), opposite(value(excluded))])

    return value(model[type_of(object)][relation])


def type_of(name):
    return name.split(":")[0]
