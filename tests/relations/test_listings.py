"""Who has access to what: from the library, the command line and a server."""

import pytest

from sayso.base.errors import EvaluationError, InputError, RefusedError
from sayso.relations import listing, walks
from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.listing import Page, list_objects, list_users
from sayso.relations.source import MemorySource
from tests.relations.support import HEADER, HR, graph_of, row
from tests.server.serving import serving

VIEWER = "evaluation_viewer"
DANAS_PATH = ["org:web org employee:100", "org:eng parent org:web", "user:dana head org:eng"]
OBJECTS = ("relations", "objects", "--relation", VIEWER, "--type", "employee")
USERS = ("relations", "users", "--relation", VIEWER, "--object", "employee:100")
DOCS = f"""{HEADER}type user
type doc
  relations
    define banned: [user]
    define viewer: [user, user:*, user with until] but not banned
condition until(day: int) {{ day < 10 }}
"""


def test_a_run_lists_its_users_objects_and_a_revocation_binds_the_next_page(hr):
    hr.relate(*(f"org:web org employee:{n}" for n in (101, 102, 103)))
    run = hr.run("dana")
    first = run.visible("employee", VIEWER, limit=2)
    assert [entry.id for entry in first] == ["100", "101"] and list(first[0].path) == DANAS_PATH
    assert [e.id for e in run.visible("employee", VIEWER, after="employee:101")] == ["102", "103"]
    hr.sayso("relations", "remove", "org:web", "org", "employee:102")
    assert [e.id for e in run.visible("employee", VIEWER, after="employee:101")] == ["103"]
    with pytest.raises(InputError, match="no relation `veiwer`"):
        run.visible("employee", "veiwer")
    run.end()
    with pytest.raises(RefusedError, match="the run is over"):
        run.visible("employee", VIEWER)


def test_everybody_is_listed_with_those_left_out():
    graph = graph_of(
        DOCS, ["user:* viewer doc:1", "user:ann viewer doc:1", "user:eve banned doc:1"]
    )
    found = list_users(graph, "doc:1", "viewer").entries
    assert [(e.user, e.excluded) for e in found] == [("user:*", ("user:eve",)), ("user:ann", ())]


def test_a_listing_reads_only_what_leads_to_it_and_later_pages_read_nothing():
    rows = [row(f"org:{n % 100} org employee:{n}") for n in range(2000)]
    read = []

    class Noting(MemorySource):
        def select(self, *arguments):
            stamp, found = super().select(*arguments)
            read.extend(found)
            return stamp, found

    graph = Graph.over(parse_model(HR), Noting([*rows, row("user:ann head org:7")]))
    question = (graph, "user:ann", VIEWER, "employee", None)
    first = list_objects(*question, Page(limit=15))
    rest = list_objects(*question, Page(first.next, 15))
    assert (len(first.entries), len(rest.entries), rest.next, len(read)) == (15, 5, None, 21)


def test_a_listing_past_the_limit_is_refused_and_not_cut_short(monkeypatch):
    monkeypatch.setattr(walks, "MAX_ROWS", 2)
    graph = graph_of(DOCS, [f"user:ann viewer doc:{n}" for n in range(3)])
    with pytest.raises(EvaluationError, match="more than 2 rows"):
        list_objects(graph, "user:ann", "viewer", "doc")


def test_what_lies_too_deep_for_a_check_is_not_listed():
    chain = [f"org:{n + 1} parent org:{n}" for n in range(1002)]
    graph = graph_of(HR, [*chain, "user:ceo head org:1002"])
    found = list_objects(graph, "user:ceo", "manager", "org")
    assert sorted(found.unchecked) == ["org:0", "org:1", "org:2"] and len(found.entries) == 1000
    assert graph.check("user:ceo", "manager", "org:3")


def test_the_commands(hr):
    assert hr.json(*OBJECTS, "--user", "dana") == {
        "entries": [{"user": "user:dana", "object": "employee:100", "path": DANAS_PATH}],
        "next": None,
        "unchecked": {},
    }
    page = hr.sayso(*USERS, "--limit", 1)
    assert page.stdout.splitlines()[1:] == [f"user:dana  {'; '.join(DANAS_PATH)}"]
    assert "--after user:dana" in page.stderr
    slip = hr.sayso("relations", "users", "--object", "100", "--relation", VIEWER)
    assert (slip.returncode, "write `type:id`" in slip.stderr) == (2, True)


def test_a_run_token_lists_nobody_else(hr):
    env = {"SAYSO_RUN": hr.run("mina").token}
    assert [entry["object"] for entry in hr.json(*OBJECTS, env=env)["entries"]] == ["employee:100"]
    for command in ((*OBJECTS, "--user", "dana"), USERS):
        done = hr.sayso(*command, env=env)
        assert (done.returncode, done.stdout) == (1, "")


def test_a_partial_review_does_not_pass_for_a_whole_one(workspace):
    workspace.write("model.fga", DOCS)
    workspace.write("sayso.yaml", "version: 1\nmodel_file: model.fga\n")
    workspace.sayso("relations", "add", "user:ann", "viewer", "doc:1", "--condition", "until")
    command = ("relations", "users", "--object", "doc:1", "--relation", "viewer")
    done = workspace.sayso(*command)
    assert done.returncode == 1 and "user:ann could not be checked" in done.stderr
    assert len(workspace.json(*command, "--context", '{"day": 3}')["entries"]) == 1


def test_through_a_server_only_an_unlimited_key_sees_others_or_paths(hr, tmp_path, monkeypatch):
    hr.relate("org:web org employee:101", "org:web org employee:102")
    with serving(hr) as server:
        key, limited = server.key(), server.key(users=("dana",))
        env = {"SAYSO_SERVER": server.address, "SAYSO_HOME": str(tmp_path / "another machine")}
        users = hr.json(*USERS, env=env | {"SAYSO_KEY": key})["entries"]
        assert [entry["user"] for entry in users] == ["user:dana", "user:mina"]
        asked = {"relation": VIEWER, "type": "employee", "user": "user:dana", "limit": 2}
        assert server.call("POST /v1/relationships/objects", key, asked).json()["next"]
        assert server.call("POST /v1/relationships/objects", limited, asked).status_code == 403
        assert hr.sayso(*USERS, env=env | {"SAYSO_KEY": limited}).returncode == 1

        monkeypatch.setattr(listing, "LONGEST_PAGE", 2)
        for secret, path in ((key, DANAS_PATH), (limited, [])):
            with server.gate(secret) as gate:
                run = gate.start("dana", "assistant")
                found = run.visible("employee", VIEWER)
                assert ([e.id for e in found], [*found[0].path]) == (["100", "101", "102"], path)
        assert server.call("POST /v1/relationships/objects", run.token, asked).status_code == 401
        unneeded = {"type": "org", "relation": "manager"}
        assert server.call("POST /v1/visible", run.token, unneeded).status_code == 403
