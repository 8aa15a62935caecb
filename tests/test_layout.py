"""The shape of the source, beyond the layers that `make lint` checks."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import sayso

SOURCE = Path(sayso.__file__).parent


def test_no_modules_import_each_other():
    graph = grimp.build_graph("sayso", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_ways_in_touch_neither_the_store_nor_a_private_part_of_a_gate_or_a_run():
    private = {"_backend", "_handle", "_gate", "_approver", "_call", "_asking"}
    touched = [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for folder in ("cli", "server", "hosts")
        for path in (SOURCE / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute)
        and (node.attr == "store" or (node.attr in private and ast.unparse(node.value) != "self"))
    ]
    assert touched == []
