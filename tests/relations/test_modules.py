"""OpenFGA as people have it: modules, addresses compared with null, and exported tuples."""

import json

import pytest

from sayso.base.errors import InputError
from sayso.relations.files import read_relationships
from sayso.relations.graph import Graph
from sayso.relations.modules import read_model
from tests.hooks.support import trust
from tests.relations.support import HEADER, graph_of, row
from tests.workspace import finish, write_file

FILES = {
    "fga.mod": "schema: '1.2'\ncontents:\n  - wiki/pages.fga\n  - core.fga\n",
    "wiki/pages.fga": "# Us\nmodule wiki\nextend type org\n  relations\n    define editor: admin\n",
    "core.fga": "module core\ntype user\ntype org\n  relations\n    define admin: [user]\n",
}
POLICY = """\
version: 1
extends: coding
model_file: model/fga.mod
agents:
  assistant: {scope: ["files:write"]}
operations:
  edit: {permission: "files:write", risk: read, target: {from: org, type: org, relation: editor}}
"""


def write_model(workspace, file="", old="", new=""):
    for name, text in FILES.items():
        workspace.write(f"model/{name}", text.replace(old, new) if name == file else text)
    return str(workspace.folder / "model/fga.mod")


def test_a_module_extends_a_type_that_a_later_one_defines(workspace):
    graph = Graph.of(read_model(write_model(workspace)), [row("user:ann admin org:a")])
    assert graph.check("user:ann", "editor", "org:a") == ("user:ann admin org:a",)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("fga.mod", "1.2", "1.1", "fga.mod:1: modules need schema 1.2"),
        ("fga.mod", "core.fga", "../core.fga", "fga.mod:4: '../core.fga' cannot be a module"),
        ("fga.mod", "core.fga", "wiki/./pages.fga", "fga.mod:4: `wiki/pages.fga` is listed twice"),
        ("fga.mod", "core.fga", "cor.fga", "cor.fga"),
        ("fga.mod", "contents", "content", "content"),
        ("core.fga", "module core", "model", "core.fga:1: expected `module`"),
        ("core.fga", "[user]", "[usr]", "core.fga:5: there is no type `usr`"),
        ("wiki/pages.fga", "admin", "owner", "pages.fga:5: the type `org` has no relation `owner`"),
        ("wiki/pages.fga", "type org", "type firm", "pages.fga:3: there is no type `firm`"),
        ("wiki/pages.fga", "editor: admin", "admin: [user]", "pages.fga:5: .* `admin` already"),
        ("wiki/pages.fga", "extend type", "type", "core.fga:3: the type `org` is defined twice"),
    ],
)
def test_a_slip_names_its_own_file_and_line(workspace, file, old, new, message):
    with pytest.raises(InputError, match=message):
        read_model(write_model(workspace, file, old, new))


@pytest.fixture
def modular(workspace):
    write_model(workspace)
    workspace.write("sayso.yaml", POLICY)
    workspace.relate("user:dana admin org:a")
    return workspace


def test_a_policys_modules_are_watched_and_guarded(modular):
    run, digest = modular.run(), modular.project().policy().digest
    assert run.check("edit", {"org": "a"}).allowed
    assert run.check(*write_file("model/notes.txt")).reason != "policy_denied"
    for name in FILES:
        assert run.check(*write_file(f"model/{name}")).reason == "policy_denied"
    write_model(modular, "wiki/pages.fga", "editor: admin", "editor: [user]")
    assert run.check("edit", {"org": "a"}).reason == "not_related"
    assert modular.project().policy().digest != digest


def test_an_edited_module_is_shown_before_it_is_accepted(modular):
    trust(modular)
    write_model(modular, "wiki/pages.fga", "editor: admin", "editor: [user:*]")
    terminal = modular.terminal("trust")
    terminal.expect_exact("[y/N]")
    assert "+    define editor: [user:*]" in terminal.before and "pages.fga" in terminal.before
    terminal.sendline("y")
    assert finish(terminal)[0] == 0
    assert "[y/N]" not in modular.as_person("trust")[1]


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("ip != null && ip.in_cidr('10.0.0.0/8')", True),
        ("null == ip", False),
        ("ipaddress('10.0.0.1') != null && size('null') == 4", True),
    ],
)
def test_an_address_can_be_compared_with_null(test, holds):
    model = f"{HEADER}type user\ntype doc\n  relations\n    define viewer: [user with near]\n"
    graph = graph_of(
        f"{model}condition near(ip: ipaddress) {{ {test} }}", [row("user:a viewer doc:1", "near")]
    )
    assert bool(graph.check("user:a", "viewer", "doc:1", {"ip": "10.1.2.3"})) == holds


def test_what_fga_tuple_read_prints_is_imported_unless_it_is_one_page_of_more(workspace):
    key = {"user": "user:a", "relation": "viewer", "object": "doc:1"}
    near = key | {"condition": {"name": "near", "context": {"ip": "10.0.0.1"}}}
    tuples = [{"key": each, "timestamp": "2026-01-05T10:00:00.5Z"} for each in (key, near)]
    file = workspace.write("all.json", json.dumps({"continuation_token": "", "tuples": tuples}))
    assert [each for _, each in read_relationships(str(file))] == [
        row("user:a viewer doc:1"),
        row("user:a viewer doc:1", "near", {"ip": "10.0.0.1"}),
    ]
    workspace.write("all.json", json.dumps({"continuation_token": "eyJw", "tuples": tuples}))
    with pytest.raises(InputError, match="one page of a longer export"):
        read_relationships(str(file))
