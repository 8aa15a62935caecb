"""Short ways to write models and rows in tests."""

from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.relationship import Relationship

HEADER = "model\n  schema 1.1\n"

HR = f"""{HEADER}type user
type org
  relations
    define parent: [org]
    define head: [user]
    define manager: head or manager from parent
type employee
  relations
    define account: [user]
    define org: [org]
    define evaluation_viewer: account or manager from org
"""


def row(text, condition=None, context=None):
    return Relationship(*text.split(), condition, context)


def graph_of(model, rows):
    model = parse_model(model) if isinstance(model, str) else model
    return Graph.of(model, [row(each) if isinstance(each, str) else each for each in rows])
