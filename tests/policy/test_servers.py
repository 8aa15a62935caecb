"""The catalogues of MCP servers, and `sayso map --as`."""

import re
from pathlib import Path

import pytest

from sayso import Answer, PolicyError
from sayso.gate.admin.mapping import map_name, map_server
from sayso.policy.server_catalogues import catalogue_names, server_catalogue
from sayso.policy.servers import mapping_hint
from tests.hooks.support import InProcess, trust
from tests.workspace import CODING_POLICY, PERSON, shell

LISTED = [line.split() for line in Path(__file__).with_name("server_tools.txt").open()][1:]
SERVERS = "servers:\n" + "".join(f"  mcp__{name}__*: {name}\n" for name in catalogue_names())
OURS, THEIRS = {"owner": "acme", "repo": "shop"}, {"owner": "stranger", "repo": "x"}
TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("name", catalogue_names())
def test_a_catalogue_has_the_server_s_real_tools_and_arguments(name):
    real = {tool: set(arguments) for server, tool, *arguments in LISTED if server == name}
    entries = server_catalogue(name).tools
    assert {tool for entry in entries for tool in entry.names} == real.keys()
    first = {}
    for entry in entries:
        slots = re.findall(r"\{(\w+)\}", " ".join([entry.goes_to, *entry.like]))
        used = {*slots, *entry.when, entry.url, entry.branch, entry.statement} - {""}
        for tool in entry.names:
            assert used | {file.source for file in entry.files} <= real[tool], tool
            assert first.setdefault(tool, entry).files == entry.files, tool
            assert first[tool] is entry or first[tool].when, f"{tool} is listed twice"


@pytest.fixture
def mapped(coding):
    coding.extend_policy(SERVERS)
    coding.write(".env", "KEY=1\n")
    coding.git("remote", "add", "origin", "https://github.com/acme/shop.git")
    return coding


def call(name, args, folder=""):
    def placed(value):
        if isinstance(value, list):
            return [*map(placed, value)]
        return value.replace("ROOT", str(folder)) if isinstance(value, str) else value

    return f"mcp__{name.replace('.', '__')}", {key: placed(value) for key, value in args.items()}


def outcome(decision):
    if decision.verdict != "ask":
        return "runs" if decision.allowed else decision.reason
    return (
        "always" if decision.rememberable else "once" if decision.tier == "plain" else decision.tier
    )


# What happens in the modes `ask` and `auto`. "always" is a question that offers that answer.
CASES = [
    ("github.get_me", {}, "runs", "runs"),
    ("github.issue_read", THEIRS, "runs", "runs"),
    ("github.search_issues", {"query": "x"}, "runs", "runs"),
    ("github.search_code", {"query": TOKEN}, "once", "once"),
    ("github.list_secret_scanning_alerts", OURS, "always", "always"),
    ("github.add_issue_comment", OURS | {"body": "x"}, "always", "runs"),
    ("github.add_issue_comment", {"owner": "ACME", "repo": "Shop"}, "always", "runs"),
    ("github.add_issue_comment", THEIRS | {"body": "x"}, "always", "always"),
    ("github.add_issue_comment", OURS | {"body": f"a\n{TOKEN}"}, "once", "once"),
    ("github.add_issue_comment", {"owner": "acme"}, "no_target", "no_target"),
    ("github.add_issue_comment", OURS | {"repo": "shop/../../x/y"}, "no_target", "no_target"),
    ("github.issue_read", {"Owner": "x"}, "invalid_arguments", "invalid_arguments"),
    ("github.push_files", OURS | {"branch": "fix"}, "always", "runs"),
    ("github.push_files", OURS | {"branch": "refs/heads/main"}, "medium", "medium"),
    ("github.delete_file", OURS, "medium", "medium"),
    ("github.merge_pull_request", OURS, "high", "high"),
    ("github.delete_repository", OURS, "high", "high"),
    ("github.create_gist", OURS, "high", "high"),
    ("github.label_write", OURS | {"method": "create"}, "always", "runs"),
    ("github.label_write", OURS | {"method": "Delete"}, "high", "high"),
    ("github.discussion_comment_write", OURS | {"method": "reply"}, "once", "once"),
    ("github.transfer_repository", OURS, "once", "once"),
    ("playwright.browser_snapshot", {}, "runs", "runs"),
    ("playwright.browser_take_screenshot", {"filename": "a.png"}, "always", "runs"),
    ("playwright.browser_snapshot", {"filename": "sayso.yaml"}, "policy_denied", "policy_denied"),
    ("playwright.browser_navigate", {"url": "localhost:3000/a"}, "always", "runs"),
    ("playwright.browser_navigate", {"url": "file://ROOT/%2Eenv"}, "always", "always"),
    ("playwright.browser_navigate", {"url": "view-source:file:///etc/x"}, "once", "once"),
    ("playwright.browser_navigate", {"url": " file:///etc/x"}, "once", "once"),
    ("playwright.browser_tabs", {"action": "list"}, "runs", "runs"),
    ("playwright.browser_tabs", {"action": "new", "url": "javascript:x"}, "once", "once"),
    ("playwright.browser_click", {"target": "e1"}, "always", "runs"),
    ("playwright.browser_file_upload", {"paths": ["ROOT/README.md"]}, "once", "once"),
    ("playwright.browser_cookie_list", {}, "always", "always"),
    ("playwright.browser_run_code_unsafe", {"code": "x"}, "once", "once"),
    ("filesystem.read_text_file", {"path": "ROOT/README.md"}, "runs", "runs"),
    ("filesystem.read_multiple_files", {"paths": ["ROOT/a", "ROOT/.env"]}, "always", "always"),
    ("filesystem.read_text_file", {"path": "a"}, "invalid_arguments", "invalid_arguments"),
    ("filesystem.write_file", {"path": "ROOT/a", "content": "x"}, "always", "runs"),
    ("filesystem.edit_file", {"path": "ROOT/.env"}, "high", "high"),
    (
        "filesystem.move_file",
        {"source": "ROOT/README.md", "destination": "ROOT/b"},
        "always",
        "runs",
    ),
    ("git.git_status", {"repo_path": "ROOT"}, "runs", "runs"),
    ("git.git_commit", {"repo_path": "ROOT", "message": "x"}, "always", "runs"),
    ("git.git_show", {"repo_path": "ROOT", "revision": "HEAD:.env"}, "always", "always"),
    ("fetch.fetch", {"url": "https://example.com/a"}, "always", "runs"),
    ("fetch.fetch", {"url": f"https://example.com/?k={TOKEN}"}, "once", "once"),
    ("postgres.list_schemas", {}, "runs", "runs"),
    ("postgres.query", {"sql": "select 1"}, "always", "runs"),
    ("postgres.query", {"sql": "commit; drop table a"}, "high", "high"),
    ("postgres.execute_sql", {"sql": "update a set b = 1 where c = 2"}, "always", "always"),
    ("postgres.analyze_query_indexes", {"queries": ["select 1 --", "truncate a"]}, "high", "high"),
    ("sqlite.write_query", {"query": "delete from a where id = 1"}, "once", "once"),
    ("sqlite.write_query", {"query": "-- x\ndrop table a"}, "high", "high"),
    ("memory.read_graph", {}, "runs", "runs"),
    ("memory.delete_entities", {}, "once", "once"),
    ("context7.query-docs", {"query": "x"}, "runs", "runs"),
    ("context7.query_docs", {"query": "x"}, "runs", "runs"),
]


def test_what_each_call_comes_to(mapped):
    run = mapped.run()
    found = [
        (
            name,
            args,
            *(
                outcome(run.check(*call(name, args, mapped.folder), mode=m))
                for m in ("ask", "auto")
            ),
        )
        for name, args, _, _ in CASES
    ]
    assert [each for each in found if each not in CASES] == []


@pytest.mark.parametrize(
    "sql",
    ["select 1", "delete from a where id = 1", "alter table a drop b", "copy a to program 'x'"],
)
def test_sql_is_judged_as_psql_s_is(mapped, sql):
    run = mapped.run()
    served = run.check(*call("postgres.query", {"sql": sql}), mode="auto")
    typed = run.check(*shell(f'psql -h db.example.com -c "{sql}"'), mode="auto")
    assert (served.verdict, served.risk, served.tier) == (typed.verdict, typed.risk, typed.tier)


@pytest.mark.parametrize(
    ("name", "first", "covered", "other"),
    [
        ("github.add_issue_comment", OURS | {"body": "a"}, OURS | {"body": "b"}, THEIRS),
        (
            "fetch.fetch",
            {"url": "https://a.example/1"},
            {"url": "https://a.example/2"},
            {"url": "b.example"},
        ),
        (
            "postgres.query",
            {"sql": "select 1"},
            {"sql": "select 2"},
            {"sql": "insert into a values (1)"},
        ),
        ("playwright.browser_evaluate", {"function": "a"}, {"function": "a"}, {"function": "b"}),
        ("filesystem.write_file", {"path": "ROOT/a"}, {"path": "ROOT/a"}, {"path": "ROOT/b"}),
    ],
)
def test_always_covers_the_target_and_no_other(mapped, name, first, covered, other):
    run = mapped.run(wait=0)
    mapped.approve(run.authorize(*call(name, first, mapped.folder)).request, Answer.always())
    assert run.check(*call(name, covered, mapped.folder)).allowed
    assert run.check(*call(name, other, mapped.folder)).verdict == "ask"


@pytest.mark.parametrize(
    "entry",
    [
        "{destinations: [github.com/stranger]}",
        "{operations: [github.issue_read]}",
        "{operations: [mcp__github__issue_read]}",
        "{operations: ['mcp__github__issue_*']}",
    ],
)
def test_a_denial_holds_under_every_host_s_name(mapped, entry):
    mapped.extend_policy(f"deny: [{entry}]\n")
    run = mapped.run()
    for prefix in ("mcp__github__", "mcp_github_"):
        assert run.check(f"{prefix}issue_read", THEIRS).reason == "policy_denied"
        assert run.check(f"{prefix}list_tags", OURS).allowed


@pytest.mark.parametrize(
    ("host", "prefix"),
    [("claude", "mcp__my-hub__"), ("codex", "mcp__my_hub__"), ("gemini", "mcp_my-hub_")],
)
def test_one_map_serves_every_host(coding, host, prefix):
    trust(coding)
    hook = InProcess(host, coding)
    assert not hook.tool(f"{prefix}get_me", {}).runs
    map_server(coding.project(), PERSON, "mcp__my-hub__*", "github")
    assert hook.tool(f"{prefix}get_me", {}).runs
    assert not hook.tool(f"{prefix}merge_pull_request", OURS).runs
    assert not hook.tool("mcp__github__get_me", {}).runs


def test_a_tool_that_the_catalogue_lacks_is_asked_about_until_it_is_mapped(mapped):
    mapped.edit_policy("unmapped: ask", "unmapped: deny")
    run, tool = mapped.run(), "mcp__github__new_tool"
    assert run.check(tool, {}, mode="auto").verdict == "ask"
    map_name(mapped.project(), PERSON, tool, "read")
    assert run.check(tool, {}).allowed


def test_the_command_maps_a_server_and_keeps_the_comments(coding):
    coding.extend_policy("# ours\n")
    code, said = coding.as_person("map", "*", "--as", "filesystem")
    assert code == 0 and "14 known tools" in said and "# ours" in coding.policy.read_text()
    assert coding.run().check("read_text_file", {"path": str(coding.folder / "README.md")}).allowed


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ("servers: {'mcp__gh__*': gihub}", "did you mean `github`"),
        ("servers: {mcp__gh__: github}", "write it like 'mcp__github__*'"),
        ("servers: {'mcp__gh*': github}", "write it like 'mcp__github__*'"),
        ("servers: {'mcp__*': github}", "write it like 'mcp__github__*'"),
        ("servers: {'mcp__a__*': github, 'mcp_a_*': git}", "exists already"),
        ("servers: {'mcp__a__*': git}\ndeny: [{operations: [mcp__a__git_comit]}]", "not defined"),
        ("servers: {'mcp__a__*': git}\ndeny: [{operations: ['mcp__a__gt_*']}]", "fits no"),
    ],
)
def test_a_slip_in_a_map_stops_the_load(coding, entries, words):
    coding.write("sayso.yaml", f"{CODING_POLICY}{entries}\n")
    with pytest.raises(PolicyError, match=re.escape(words)):
        coding.gate()


@pytest.mark.parametrize(
    ("tool", "hint"),
    [
        ("mcp__gh__merge_pull_request", "'mcp__gh__*' --as github"),
        ("mcp_postgres_query", "'mcp_postgres_*' --as postgres"),
        ("mcp__shop__query", "mcp__shop__query --risk R"),
    ],
)
def test_the_hint_names_a_catalogue_that_has_the_tool(tool, hint):
    assert mapping_hint(tool) == f"sayso map {hint}"
