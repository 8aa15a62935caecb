"""Every route and page, against every kind of caller, of this project and of another.

The cases come from the server's own tables, so a new route fails here until it has a line.
"""

import json
import re
from itertools import count

import msgspec
import pytest
from click.testing import CliRunner

from sayso import Gate
from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.cli import learning, person
from sayso.cli.main import sayso as command
from sayso.gate.admin import policies, stops
from sayso.gate.admin.grants import make_grant
from sayso.gate.admin.relationships import store_rows
from sayso.gate.admin.rules import add_rules
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.engine.engine import Engine
from sayso.policy.loading import PolicyText
from sayso.relations.relationship import Relationship
from sayso.server.api import OPERATIONS
from sayso.server.web import FOR_ANYBODY, FOR_THE_SIGNED_IN
from sayso.server.web.site import key_of
from sayso.store.people import People, Ticket
from tests.company.company import READ, WRITE, Company, policy_of
from tests.server.provider import AUDIENCE, providing
from tests.server.serving import serving
from tests.workspace import PERSON, Workspace

STAFF_AUDIENCE = "https://sayso.example/staff"
MARK = "zz-only-in-hr"
"""In the name of something of every kind that hr has."""

KEYS = {
    "key": {},
    "key for dana": {"users": ("dana",)},
    "key for runs": {"can": ("runs",)},
    "key for relationships": {"can": ("relationships",)},
    "key for a source": {"can": ("relationships",), "sources": ("workday",)},
    "key for audit": {"can": ("audit",)},
    "key for policy": {"can": ("policy",)},
    "key for stop": {"can": ("stop",)},
}
PEOPLE = {"admin", "auditor", "employee"}
CALLERS = [*KEYS, *sorted(PEOPLE), "run", "admin's agent", "admin's session", "nobody"]

RUN = {"run"}
STARTERS = {"key", "key for dana", "key for runs"}
WRITERS = {"key", "key for relationships"}
AUDITORS = {"admin", "auditor", "key for audit"}
PUBLISHERS = {"admin", "key for policy"}
STOPPERS = {"admin", "key for stop"}
CALL = {"tool": READ[0], "args": READ[1]}
EXCEPTION = {"kind": "same-branch", "target": "main"}
ROW = {"user": "user:zoe", "relation": "head", "object": "org:legal"}
VIEWERS = {"relation": "evaluation_viewer"}

# Who may call it, and a body or query that is sound. A function makes a fresh thing of hr's.
ROUTES = {
    "POST /v1/authorize": (RUN, CALL),
    "POST /v1/check": (RUN, CALL),
    "POST /v1/wait": (RUN, lambda hr: {"request": hr.request()}),
    "GET /v1/attended": (RUN, None),
    "POST /v1/usable": (RUN, {"names": ["read_evaluation"]}),
    "POST /v1/finish": (RUN, lambda hr: {"decision": hr.run.authorize(*READ).id}),
    "POST /v1/filter": (RUN, lambda hr: {"decision": hr.search(), "result": {"hits": []}}),
    "POST /v1/visible": (RUN, {"type": "employee", **VIEWERS}),
    "POST /v1/can": (RUN, {"target": "employee:100"}),
    "GET /v1/run": (RUN, None),
    "POST /v1/run/end": (RUN, None),
    "POST /v1/run/children": (RUN, {}),
    "POST /v1/exceptions": (RUN, EXCEPTION),
    "GET /v1/exceptions": (RUN, None),
    "POST /v1/exceptions/check": (RUN, EXCEPTION),
    "POST /v1/exceptions/approve": (RUN, lambda hr: {"request": hr.exception(granted=True)}),
    "POST /v1/exceptions/escalate": (RUN, lambda hr: {"request": hr.exception()}),
    "POST /v1/handoff": (RUN, {"text": "Done."}),
    "GET /v1/handoff/events": (RUN, None),
    "POST /v1/user-runs": ({"admin's agent"}, {"agent": "assistant"}),
    "POST /v1/runs": (STARTERS, {"user": "dana", "agent": "assistant"}),
    "GET /v1/leaders": (STARTERS, None),
    "GET /v1/runs": (STARTERS | PEOPLE, None),
    "POST /v1/runs/end": (STARTERS | {"admin"}, lambda hr: {"id": hr.start().id}),
    "POST /v1/relationships": (WRITERS, {"add": [ROW]}),
    "PUT /v1/relationships": (
        WRITERS | {"key for a source"},
        {"source": "workday", "relationships": [ROW]},
    ),
    "GET /v1/relationships": (WRITERS | AUDITORS | {"key for a source"}, None),
    "POST /v1/relationships/objects": (
        AUDITORS | {"key", "key for runs"},
        {"user": "user:dana", "type": "employee", **VIEWERS},
    ),
    "POST /v1/relationships/users": (
        AUDITORS | {"key", "key for runs"},
        {"object": "employee:100", **VIEWERS},
    ),
    "GET /v1/audit": (AUDITORS | PEOPLE, None),
    "GET /v1/audit/latest": (AUDITORS | PEOPLE | {"key for dana"}, None),
    "GET /v1/audit/record": (AUDITORS, lambda hr: {"id": hr.run.authorize(*READ).id}),
    "POST /v1/audit/checkpoint": (AUDITORS, None),
    "POST /v1/audit/verify": (AUDITORS, {}),
    "GET /v1/rules": (PEOPLE | {"key for dana"}, None),
    "POST /v1/rules": (PEOPLE, {"operation": WRITE[0], "match": '{"employeeId":1}'}),
    "POST /v1/rules/remove": ({"admin", "key for dana"}, lambda hr: {"id": hr.rule()}),
    "POST /v1/rules/import": (PEOPLE, {"rules": [{"operation": WRITE[0], "match": '{"a":1}'}]}),
    "GET /v1/rules/suggestions": (PEOPLE, None),
    "POST /v1/replay": (AUDITORS, lambda hr: {"policy": hr.draft()}),
    "GET /v1/mode": (STARTERS | PEOPLE, None),
    "POST /v1/mode": ({"admin"}, {"mode": None}),
    "POST /v1/grants": (
        PEOPLE,
        lambda hr: {
            "agent": "lead",
            "kinds": ["same-branch"],
            "target": "wip",
            "expires": hr.project.clock() + 600,
        },
    ),
    "GET /v1/grants": (PEOPLE, None),
    "POST /v1/grants/revoke": ({"admin"}, lambda hr: {"id": hr.grant()}),
    "GET /v1/keys": ({"admin"}, None),
    "POST /v1/keys": ({"admin"}, lambda hr: {"name": hr.name()}),
    "POST /v1/keys/rotate": ({"admin"}, lambda hr: {"name": hr.key()}),
    "POST /v1/keys/revoke": ({"admin"}, lambda hr: {"name": hr.key()}),
    "POST /v1/policy/preview": (PUBLISHERS, lambda hr: {"policy": hr.draft()}),
    "POST /v1/policy": (PUBLISHERS, lambda hr: {"policy": hr.draft()}),
    "GET /v1/policy": (PUBLISHERS, None),
    "GET /v1/policy/history": (PUBLISHERS, None),
    "POST /v1/policy/rollback": (PUBLISHERS, lambda hr: {"version": hr.version() - 1}),
    "POST /v1/stops": (STOPPERS, lambda hr: {"user": hr.name()}),
    "GET /v1/stops": (STOPPERS, None),
    "POST /v1/stops/resume": ({"admin"}, lambda hr: {"user": hr.stop()}),
}
# An access token is no project's own, so another project's staff are employees here.
AS_SEEN_BY_HR = dict.fromkeys(PEOPLE, "employee") | {"admin's agent": "admin's agent"}
OF_AUDITORS = ("", "/verify", "/export", "/access")


def marks(text):
    return set(re.findall(rf"{MARK}(?:-\d+)?", str(text)))


class Things:
    """Makes things in hr, straight in the store."""

    def __init__(self, company):
        self.company, self.project, self._numbers = company, company["hr"], count()
        self.gate = Gate(Engine(self.project), wait=0)
        self.run = None

    def name(self):
        return f"{MARK}-{next(self._numbers)}"

    def start(self, user="dana"):
        return self.gate.start(user, "assistant")

    def search(self):
        return self.run.authorize("evaluation.search").id

    def request(self):
        return self.start().authorize(WRITE[0], {"employeeId": 100, "x": self.name()}).request

    def exception(self, granted=False):
        target = self.name()
        if granted:
            self.grant(target)
        return self.start().request_exception("same-branch", target, "needed").request

    def rule(self):
        draft = {"operation": WRITE[0], "match": f'{{"x":"{self.name()}"}}', "user": "dana"}
        return add_rules(self.project, [draft], PERSON, "test")[0].id

    def grant(self, target=None):
        until = self.project.clock() + 600
        return make_grant(
            self.project, PERSON, "lead", ["same-branch"], target or self.name(), until
        ).id

    def key(self):
        self.company.key("hr", name := self.name())
        return name

    def text(self):
        return PolicyText("/build/hr/sayso.yaml", f"# {self.name()}\n{policy_of('hr')}")

    def draft(self):
        return msgspec.to_builtins(self.text())

    def version(self):
        return policies.publish(self.project, PERSON, self.text(), note=MARK).number

    def stop(self):
        stops.stop(self.project, PERSON, stops.Target(user=(name := self.name())))
        return name

    def head(self):
        return self.project.store.records.head("hr").seq

    def since(self, head):
        return [record for record in self.company.records("hr") if record["seq"] > head]


class World:
    def __init__(self, company, server, provider):
        self.company, self.server, self.hr = company, server, Things(company)
        self.bearers = {name: self._bearers(name, provider) for name in ("hr", "sales")}
        self.told_to_sales = set()
        """Names that the tests themselves sent there, and that may come back."""
        marked = Relationship(f"user:{MARK}", "account", "employee:100")
        store_rows(company["hr"], [marked], "manual", "test")
        self.hr.start(MARK).authorize(*READ)
        for make in ("request", "exception", "rule", "grant", "key", "version", "stop"):
            getattr(self.hr, make)()

    def session(self, name):
        project = self.company["hr"]
        ticket = Ticket(name, project.clock() + 3600, {"origin": self.server.url})
        return People(project.store.database).issue("session", ticket, project.clock())

    def bearer(self, project, caller):
        if caller != "run":
            return self.bearers[project][caller]
        run = Gate(Engine(self.company[project]), wait=0).start("dana", "lead")
        self.hr.run = run if project == "hr" else self.hr.run
        return run.token

    def call(self, route, bearer, given, project=None):
        method, path = route.split()
        return self.server.http.request(
            method,
            f"/projects/{project}{path}" if project else path,
            headers={"authorization": f"Bearer {bearer}"},
            **{"params" if method == "GET" else "json": given},
        )

    def visit(self, method, path, secret, fields):
        server = self.server
        headers = {"host": f"localhost:{server.port}", "origin": server.url}
        headers |= {"cookie": f"sayso-session-{server.port}={secret}"}
        headers |= {"authorization": f"Bearer {secret}"}
        given = {"params" if method == "GET" else "data": fields}
        with server.http.stream(method, path, headers=headers, **given) as reply:
            if "event-stream" not in reply.headers.get("content-type", ""):
                return reply.status_code, reply.read().decode()
            return 200, next(line for line in reply.iter_lines() if line.startswith("data:"))

    def _bearers(self, project, provider):
        keys = {k: self.company.key(project, k.replace(" ", "-"), **KEYS[k]) for k in KEYS}
        people = {
            p: provider.access_token(f"{p}-{project}", audience=STAFF_AUDIENCE, lifetime=3600)
            for p in PEOPLE
        }
        admin = f"admin-{project}"
        others = {"admin's agent": provider.access_token(admin, lifetime=3600), "nobody": "x"}
        people["dana"] = provider.access_token("dana", audience=STAFF_AUDIENCE, lifetime=3600)
        return keys | people | others | {"admin's session": self.session(admin)}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    workspace = Workspace(folder, folder / "state")
    company = Company("hr", "sales", home=workspace.home)
    with providing(folder) as provider, pytest.MonkeyPatch.context() as patch:
        patch.delenv("SAYSO_DATABASE_URL", raising=False)
        env = {"ISSUER": provider.issuer, "AUDIENCE": AUDIENCE, "ADMIN_AUDIENCE": STAFF_AUDIENCE}
        env = {f"SAYSO_OIDC_{name}": value for name, value in env.items()}
        with serving(workspace, "--published", env=env) as server:
            yield World(company, server, provider)
            assert "Traceback" not in server.log()
    company.home.close()


@pytest.mark.parametrize("route", [f"{each.method} {each.path}" for each in OPERATIONS])
def test_a_route_admits_only_its_callers_and_nothing_crosses(world, route):
    (admitted, sample), hr = ROUTES[route], world.hr

    def given():
        return sample(hr) if callable(sample) else sample

    world.bearer("hr", "run")
    aimed_at_hr = given()
    for caller in CALLERS:
        bearer, head = world.bearer("sales", caller), hr.head()
        at_home = world.call(route, bearer, aimed_at_hr, "sales")
        assert hr.head() == head and at_home.status_code < 500, (caller, at_home.text)
        abroad = world.call(route, bearer, aimed_at_hr, "hr")
        is_open = AS_SEEN_BY_HR.get(caller) in admitted
        assert abroad.status_code in ([200] if is_open else [400, 401, 403, 404]), (
            caller,
            abroad.text,
        )
        acted = {record.get("granted_by") or record["user"] for record in hr.since(head)}
        assert acted <= {f"{p}-sales" for p in PEOPLE if is_open}
        assert marks(abroad.text) <= marks(aimed_at_hr), caller
        world.told_to_sales |= marks(aimed_at_hr)
        assert marks(at_home.text) <= world.told_to_sales, caller

    for caller in sorted(CALLERS, key=admitted.__contains__):
        bearer = world.bearer("hr", caller)
        body = given() if caller in admitted else aimed_at_hr
        head = hr.head()
        reply = world.call(route, bearer, body, "hr")
        if caller in admitted:
            assert reply.status_code == 200, (caller, reply.text)
        else:
            assert reply.status_code in (400, 401, 403, 404), (caller, reply.text)
            assert {record["event"] for record in hr.since(head)} <= {"looked"}
        if caller in ("employee", "key for a source"):
            assert marks(reply.text) <= marks(body)


@pytest.mark.parametrize(
    ("method", "page"), [row[:2] for row in (*FOR_ANYBODY, *FOR_THE_SIGNED_IN)]
)
def test_a_page_shows_and_changes_nothing_of_a_project_for_an_outsider(world, method, page):
    hr = world.hr
    is_public, is_oversight = (method, page) in {r[:2] for r in FOR_ANYBODY}, "/projects/" in page
    request, record = hr.request(), hr.start(MARK).authorize(*READ).id
    path = page.format(project=key_of("hr"), id=request if "/requests" in page else record)
    fields = {"project": key_of("hr"), "whose": "all", "request": request, "choice": "no"}
    if method == "POST":
        fields |= {"run": hr.start().id, "rule": key_of(hr.rule()), "grant": hr.grant()}
        fields |= {"name": hr.key(), "what": "user", "version": hr.version() - 1, "overlap": "1h"}
    elif "access" in page:
        fields |= {"object": "employee:100", "relation": "employee#evaluation_viewer"}

    for project in ("hr", "sales"):
        for caller in set(CALLERS) - {"admin's session", "run"}:
            status, text = world.visit(method, path, world.bearers[project][caller], fields)
            assert (is_public or status == 401) and marks(text) <= marks(fields), (project, caller)
    assert is_public or world.visit(method, path, hr.start().token, fields)[0] == 401
    head = hr.head()
    for name in ("admin-sales", "auditor-sales", "employee-sales", "employee-hr"):
        status, text = world.visit(method, path, world.session(name), fields)
        assert status < 500 and marks(text) <= world.told_to_sales | marks(fields), name
        assert "/events" not in page or request not in text
        assert not is_oversight or status in (403, 404), name
    assert hr.since(head) == []

    status, _ = world.visit(method, path, world.session("auditor-hr"), fields)
    assert {record["event"] for record in hr.since(head)} <= {"looked"}
    if is_oversight:
        assert (status not in (403, 404)) == (
            page.removeprefix("/projects/{project}") in OF_AUDITORS
        )
        status, text = world.visit(method, path, world.session("admin-hr"), fields)
        assert status not in (401, 404) and "only for the project" not in text
        assert method == "POST" or MARK in text or page.endswith("{project}")
        if page.endswith("/verify"):  # a look that another test has just taken is recorded once
            assert ("admin-hr", "verification") in {
                (r.get("by"), r.get("what")) for r in hr.since(0)
            }
        elif method == "POST" and status < 400:
            assert "admin-hr" in {record.get("by") for record in hr.since(head)}


def test_a_key_or_a_run_needs_no_project_in_the_address_and_a_token_does(world):
    assert world.call("GET /v1/leaders", world.bearer("sales", "key"), None).status_code == 200
    assert world.call("GET /v1/run", world.bearer("sales", "run"), None).status_code == 200
    reply = world.call("GET /v1/runs", world.bearer("hr", "admin"), None)
    assert reply.status_code == 400 and "/projects/NAME" in reply.text
    for name in ("nowhere", "_server"):
        assert (
            world.call("GET /v1/audit", world.bearer("hr", "admin"), None, name).status_code == 404
        )


def test_a_fresh_access_token_does_not_get_round_a_stop(world):
    admin, token = (world.bearer("sales", each) for each in ("admin", "admin's agent"))
    start, who = {"agent": "assistant"}, {"user": "admin-sales"}
    assert world.call("POST /v1/stops", admin, {}, "sales").status_code == 400
    assert world.call("POST /v1/stops", admin, who, "sales").is_success
    assert world.call("POST /v1/user-runs", token, start, "sales").json()["reason"] == "stopped"
    assert world.call("POST /v1/user-runs", token, start, "hr").is_success
    assert world.call("POST /v1/stops/resume", admin, who, "sales").is_success
    assert world.call("POST /v1/user-runs", token, start, "sales").is_success


def test_the_released_client_gets_a_reason_that_it_knows(world):
    run = world.server.gate(world.bearer("sales", "key")).start("olga", "assistant")
    stops.stop(world.company["sales"], PERSON, stops.Target(user="olga"))
    assert run.authorize(*READ).reason == "stopped"
    headers = {"authorization": f"Bearer {run.token}"}
    request = world.server.http.build_request("POST", "/v1/authorize", json=CALL, headers=headers)
    del request.headers["user-agent"]
    ruling = world.server.http.send(request).json()
    assert ruling["reason"] == "run_ended" and "was stopped" in ruling["message"]


def test_a_key_for_one_source_removes_no_other_source_s_rows(world):
    row = {"user": "user:dana", "relation": "head", "object": "org:eng"}
    key = world.bearer("hr", "key for a source")
    assert world.call("POST /v1/relationships", key, {"remove": [row]}).json()["removed"] == 0
    assert world.hr.start().authorize(*READ).allowed


def test_a_trace_is_kept_with_the_decision_and_a_malformed_one_is_dropped(world):
    good = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    for sent, kept in ((good, good), (good.upper(), None)):
        token = world.bearer("sales", "run")
        assert world.server.call("POST /v1/authorize", token, CALL, traceparent=sent).is_success
        assert world.company.records("sales", "decision")[-1].get("traceparent") == kept


def test_a_laptop_s_commands_work_through_the_server_within_the_caller_s_rights(world, workspace):
    def sayso(caller, *words):
        variable = {"run": "RUN"}.get(caller, "TOKEN" if caller in PEOPLE else "KEY")
        env = {f"SAYSO_{variable}": world.bearer("hr", caller), "SAYSO_PROJECT": "hr"}
        return workspace.sayso(*words, env=env | {"SAYSO_SERVER": world.server.address})

    decision = world.hr.start().authorize(*READ)
    own = sayso("key for dana", "audit", "--limit", 5, "--json").stdout
    assert decision.id in own and "checks" not in own
    assert "evaluation_viewer}" in sayso("auditor", "why", decision.id).stdout
    workspace.write("export.jsonl", sayso("key for audit", "audit", "export").stdout)
    assert workspace.sayso("audit", "verify", "export.jsonl").returncode == 0
    assert MARK in sayso("auditor", "relations", "list", "--object", "employee:100").stdout
    can = "can", "--target", "employee:100"
    assert "head org:eng" in sayso("key", *can, "--user", "dana", "--agent", "assistant").stdout
    seen = sayso("run", *can).stdout
    assert "evaluation.read" in seen and "org:eng" not in seen and "evaluation.write" not in seen
    rule = world.hr.rule()
    assert rule in sayso("admin", "rules").stdout
    assert sayso("key for dana", "rules", "remove", rule).returncode == 0
    workspace.write("note.md", "authority_events:\n  - The user approved same-branch on trunk\n")
    assert "UNSUPPORTED" in sayso("run", "handoff", "check", "note.md").stdout
    assert "grant_created" in sayso("run", "handoff", "events", "--since", "1h").stdout
    assert sayso("key for stop", "keys", "rotate").stdout.startswith("sayso_key_")


def test_a_person_s_commands_work_through_the_server(world, workspace, monkeypatch):
    def sayso(token, *words, code=0):
        env = {"SAYSO_TOKEN": token, "SAYSO_PROJECT": "hr", "SAYSO_SERVER": world.server.address}
        done = CliRunner().invoke(command, words, env=env, input="y\n")
        assert done.exit_code == code, (done.output, done.exception)
        return done.output

    for module in (person, learning):
        monkeypatch.setattr(module, "why_no_person", lambda: None)
    admin, employee, dana = (world.bearer("hr", each) for each in ("admin", "employee", "dana"))
    assert "only for the project's administrators" in sayso(employee, "mode", "ask", code=1)
    sayso(admin, "mode", "ask")
    assert "set by a person" in sayso(employee, "mode")
    sayso(admin, "mode", "default")

    made = sayso(
        dana, "grant", "lead", "--exception", "same-branch", "--target", "x", "--for", "1h"
    )
    grant = made.partition(":")[0]
    assert grant in sayso(dana, "grants") and grant not in sayso(employee, "grants")
    sayso(dana, "grants", "revoke", grant)
    assert grant not in sayso(admin, "grants")

    run, inbox = world.hr.start(), Inbox(world.hr.project)
    for _ in range(2):
        request = run.authorize(*WRITE).request
        inbox.show(request, Person("dana", "web"))
        inbox.answer(request, Person("dana", "web"), Answer.once())
        assert run.authorize(*WRITE).allowed
    assert "No rule would" in sayso(employee, "suggest")
    assert "saved 2 questions" in sayso(dana, "suggest")
    assert run.authorize(*WRITE).approval == "RULE_APPROVED"

    workspace.write("rules.json", exported := sayso(dana, "rules", "export"))
    for rule in json.loads(exported)["rules"]:
        sayso(dana, "rules", "remove", rule["id"])
    assert "it is for the user dana" in sayso(employee, "rules", "import", "rules.json")
    assert not run.check(*WRITE).allowed
    sayso(dana, "rules", "import", "rules.json")
    assert run.check(*WRITE).allowed

    run.authorize(*READ)
    workspace.write("sayso.yaml", policy_of("hr", frozen=True))
    assert "x evaluation.read: was allow" in sayso(admin, "replay", "--user", "dana")
    assert "auditors" in sayso(employee, "replay", code=1)


def test_a_rule_tells_nothing_of_the_server_s_files_and_cannot_fill_its_store(world, tmp_path):
    text = "version: 1\nproject: code\nextends: coding\n"
    project = world.company.home.to_publish("code", "/build/sayso.yaml")
    policies.publish(project, PERSON, PolicyText("/build/sayso.yaml", text))

    def add(match, operation="shell.execute"):
        body = {"operation": operation, "match": match}
        return world.call("POST /v1/rules", world.bearer("hr", "employee"), body, "code")

    (tmp_path / "there*").touch()
    there, missing = (add(f"{tmp_path}/{n}*", "filesystem.write") for n in ("there", "missing"))
    assert there.status_code == missing.status_code
    assert "whole path" in add("~/notes", "filesystem.write").text
    assert all(add(each).is_success for each in ("npm test *", "./build.sh", "make lint"))
    replies = [add(f"make {'goal' * 1500}{number}") for number in range(18)]
    assert replies[0].is_success and "as many rules" in replies[-1].text
