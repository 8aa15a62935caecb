"""Who gets into the pages, what they see there, and what bad input does."""

import html
import re
import time
from contextlib import ExitStack

import pytest

from sayso.approval.requests import Person
from sayso.gate.admin import record_search
from sayso.gate.admin.grants import make_grant
from sayso.gate.admin.records import Filter, RecordReader
from sayso.gate.admin.sign_ins import MOST_ATTEMPTS
from sayso.server.web import FOR_ANYBODY, FOR_THE_SIGNED_IN
from sayso.server.web.live import MOST_STREAMS
from sayso.server.web.site import key_of
from sayso.store.people import Ticket

FIELDS = (
    *("choice", "reason", "phrase", "credential", "link", "next", "rule", "passkey", "grant"),
    *("project", "agent", "kind", "target", "for", "since", "before", "state", "code"),
)
BAD_VALUES = (
    *("", "\0", "\r\nX: y", "-1", "9" * 30, "٣", "\u202e", "x" * 2001, "[" * 2500, "null"),
    '{"id": "a", "rawId": "a", "response": {"clientDataJSON": "\\ud800"}}',
)


@pytest.fixture
def mina(team):
    """She has a request, a rule, a grant and a record. `form` would act on any of them."""

    class Mina:
        name = team.name("mina")
        client = team.client(name)
        project = key_of(str(team.workspace.folder))
        client.post(
            f"/requests/{team.shell(name, 'npm run remembered').request}/answer",
            data={"choice": "always"},
        )
        rule = team.records("rule_added", name)[0]["rule"]
        asked = team.shell(name, "npm run private")
        grant = make_grant(
            team.workspace.project(),
            Person(name, "web"),
            "lead",
            ["cross-domain"],
            "granted/*",
            time.time() + 600,
        )

        def form(self):
            things = {"rule": key_of(self.rule), "grant": self.grant.id, "project": self.project}
            return {"choice": "once", **things}

        def address(self, path):
            own_id = self.asked.id if path.startswith("/audit") else self.asked.request
            return path.format(id=own_id, project=self.project)

        def is_untouched(self):
            changes = ("rule_removed", "grant_revoked")
            changed = [record for event in changes for record in team.records(event, self.name)]
            return team.state_of(self.asked) == "open" and not changed

    return Mina()


def send(client, method, address, fields, **options):
    return client.request(
        method, address, **{"data" if method == "POST" else "params": fields}, **options
    )


def test_a_run_token_or_an_application_key_opens_no_route_for_people(team, mina):
    client = team.client()
    link = team.link(mina.name).partition("#")[2]
    for secret in (team.gate.start(mina.name, "claude").token, team.server.key(), link):
        headers = {"Authorization": f"Bearer {secret}", "Cookie": f"{team.session_cookie}={secret}"}
        for method, path, _ in FOR_THE_SIGNED_IN:
            reply = send(client, method, mina.address(path), mina.form(), headers=headers)
            assert reply.status_code == 401, path
        for method, path, _ in FOR_ANYBODY if secret != link else ():
            fields = dict.fromkeys(("link", "credential", "code", "state"), secret)
            reply = send(client, method, path, fields, headers=headers)
            assert "set-cookie" not in reply.headers and mina.name not in reply.text, path
    assert mina.is_untouched()


def test_a_session_opens_nothing_that_is_for_applications(team, mina):
    secret = mina.client.headers["cookie"].partition("=")[2]
    run = {"user": mina.name, "agent": "claude"}
    for headers in ({}, {"Authorization": f"Bearer {secret}"}):
        assert mina.client.post("/v1/runs", json=run, headers=headers).status_code == 401


def test_one_user_neither_sees_nor_changes_what_is_anothers(team, mina):
    joon = team.client(team.name("joon"))
    shown = {"/": "npm run private", "/rules": "remembered*", "/grants": "granted/*"}
    for address, text in (shown | {"/audit": "npm run private"}).items():
        assert text in mina.client.get(address).text
        assert text not in joon.get(address).text
    with joon.stream("GET", "/events") as stream:
        assert next(line for line in stream.iter_lines() if "data" in line) == "data: {}"
    for method, path, _ in FOR_THE_SIGNED_IN:
        if re.search("{id}|remove|revoke", path):
            refusal = 403 if re.search("}/(rules|keys)", path) else 404  # for administrators
            assert send(joon, method, mina.address(path), mina.form()).status_code == refusal, path
    assert mina.is_untouched()
    for path in ("/requests/{id}/answer", "/rules/remove", "/grants/revoke"):
        assert mina.client.post(mina.address(path), data=mina.form()).status_code == 303


def test_naming_somebody_in_arguments_does_not_show_them_the_record(team):
    joon = team.name("joon")
    decision = team.call(team.name("mina"), "evaluation.search", {"user": joon, "by": joon})
    assert decision.id not in team.client(joon).get("/audit").text


def test_only_the_named_approver_answers(team):
    mina, dana, joon = map(team.name, ("mina", "dana", "joon"))
    leave = {"employeeId": team.employ(mina, boss=dana)}
    team.employ(team.name("somebody"), boss=joon)
    answer = f"/requests/{team.call(mina, 'leave.request', leave).request}/answer"
    replies = [team.client(who).post(answer, data={"choice": "once"}) for who in (joon, mina, dana)]
    assert [reply.status_code for reply in replies] == [404, 403, 303]
    allowed = team.call(mina, "leave.request", leave)
    assert allowed.approval == "HUMAN_APPROVED"
    assert allowed.id in team.client(dana).get("/audit").text


@pytest.mark.parametrize("origin", [None, "null", "https://example.com", "http://localhost:1"])
def test_a_post_from_anywhere_else_is_refused(team, mina, origin):
    del mina.client.headers["origin"]
    headers = {"Origin": origin} if origin else {}
    for method, path, _ in (*FOR_ANYBODY, *FOR_THE_SIGNED_IN):
        if method == "POST":
            reply = mina.client.post(mina.address(path), data=mina.form(), headers=headers)
            assert reply.status_code == 403, path
    assert mina.is_untouched()


def test_a_session_ends_with_its_time_and_belongs_to_its_server(team):
    now, url = time.time(), team.server.url
    for expires, origin, status in [(600, url, 200), (-1, url, 401), (600, "http://other", 401)]:
        secret = team.people.issue("session", Ticket("x", now + expires, {"origin": origin}), now)
        cookie = {"Cookie": f"{team.session_cookie}={secret}"}
        assert team.client().get("/rules", headers=cookie).status_code == status


def test_signing_out_ends_this_session_or_all(team):
    first, second, third = (team.client(team.name("mina")) for _ in range(3))
    first.post("/sign-out")
    assert [client.get("/").status_code for client in (first, second)] == [401, 200]
    second.post("/sign-out", data={"everywhere": "1"})
    assert third.get("/").status_code == 401


def test_an_expired_link_enrols_nobody(team):
    for lifetime, status in [(600, 200), (-1, 403)]:
        link = team.link(team.name("mina"), lifetime).partition("#")[2]
        assert team.client().post("/enrol/challenge", data={"link": link}).status_code == status


def test_making_a_link_or_removing_a_person_needs_a_person(team):
    name = team.name("mina")
    client = team.client(name)
    for command in (("enrol", name), ("people", "remove", name)):
        assert "person" in team.workspace.sayso(*command).stderr
    assert team.people.held("link", 0, name) == []
    assert client.get("/").status_code == 200


def test_signing_in_leads_to_no_other_site(team):
    client = team.client(team.name("mina"))
    away = ("//example.com", "/\\example.com", "https://example.com", "/\t/example.com")
    for wanted, led_to in [("/audit?kind=deny",) * 2, *((each, "/") for each in away)]:
        assert client.get("/sign-in", params={"next": wanted}).headers["location"] == led_to


def test_the_loopback_address_leads_to_the_name_that_passkeys_need(team):
    reply = team.server.http.get("/audit?kind=deny")
    assert reply.headers["location"] == f"{team.server.url}/audit?kind=deny"


def test_sign_in_attempts_are_limited_and_sessions_go_on(team, mina):
    client = team.client()
    tries = [client.post("/enrol/challenge", data={"link": n}) for n in range(MOST_ATTEMPTS)]
    assert {reply.status_code for reply in tries} == {403}
    for path in ("/enrol/challenge", "/enrol", "/sign-in/challenge", "/sign-in"):
        reply = client.post(path)
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "60")
    assert mina.client.get("/").status_code == 200


def test_live_pages_are_limited_and_only_our_own(team):
    client = team.client(team.name("mina"))
    assert client.get("/events", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    with ExitStack() as streams:
        opened = (client.stream("GET", "/events") for _ in range(MOST_STREAMS + 1))
        statuses = [streams.enter_context(stream).status_code for stream in opened]
    assert statuses == [200] * MOST_STREAMS + [429]


def test_a_long_edit_says_what_is_left_out_and_a_command_is_whole(team):
    name, lines = team.name("mina"), "".join(f"line {number}\n" for number in range(200))
    edit = team.call(name, "filesystem.write", {"path": "long.txt", "content": lines}, "claude")
    team.shell(name, "npm test" + "\n" * 100 + "npm run last")
    client = team.client(name)
    inbox = client.get("/").text
    assert "line 199" not in inbox and "more characters are not shown" in inbox
    assert '<div class="">npm run last</div>' in inbox
    assert "line 199" in client.get(f"/requests/{edit.request}").text


def test_paging_shows_each_record_once_and_every_kind_opens(team, mina):
    run = team.gate.start(mina.name, "claude")
    made = [run.authorize("shell.execute", {"command": f"echo {n}"}).id for n in range(60)]
    team.shell(mina.name, "git push origin main")
    pages = [mina.client.get("/audit?kind=everything").text]
    while older := re.search(r'href="(\S+)" rel="next"', pages[-1]):
        pages.append(mina.client.get(html.unescape(older[1])).text)
    listed = re.findall(r'href="(/audit/\S+)"', "".join(pages))
    assert len(pages) > 1
    ids = [address.rpartition("/")[2] for address in listed]
    assert [each for each in ids if each in made] == made[::-1]
    for address, record in zip(listed, ids, strict=True):
        if record not in made[1:]:
            assert mina.client.get(address).status_code == 200


def test_bad_input_gets_an_answer_and_never_a_server_error(team, mina):
    high = team.shell(mina.name, "git push --force origin feature").request
    grant = {
        "project": mina.project,
        "agent": "lead",
        "kind": "release",
        "target": "x",
        "for": "1h",
    }
    for method, path, _ in (*FOR_ANYBODY, *FOR_THE_SIGNED_IN):
        if path in ("/events", "/sign-out"):
            continue
        team.people.revoke("attempt", "address 127.0.0.1", 0)
        address = mina.address(path.replace("/requests/{id}", f"/requests/{high}"))
        forms = [dict.fromkeys(FIELDS, value) for value in BAD_VALUES]
        if path.endswith("/answer"):
            forms += [form | {"choice": "passkey"} for form in forms]
        if path == "/enrol":
            forms += [form | {"link": team.link(mina.name).partition("#")[2]} for form in forms]
        if (method, path) == ("POST", "/grants"):
            forms += [grant | {name: value} for name in grant for value in BAD_VALUES]
        if path == "/audit":
            forms += [
                {name: value}
                for name in ("since", "before", "after", "q", "from", "to", "by", "user")
                for value in BAD_VALUES
            ]
        for form in forms:
            given = {name: form[name] for name in form if method == "POST" or len(form) == 1}
            assert send(mina.client, method, address, given).status_code < 500, (path, form)
        for raw in (b"\xff=\xfe", b"a=%ff", b"a=1&" * 200) if method == "POST" else ():
            assert mina.client.post(address, content=raw).status_code == 400, path
        for odd in ("%00", "%ff", "9" * 40, "%ED%A0%80") if "{id}" in path else ():
            reply = mina.client.request(method, path.format(id=odd, project=mina.project))
            assert reply.status_code in (400, 404), path


def test_a_search_that_reads_its_fill_says_so_and_can_go_on(team, monkeypatch):
    name, project = team.name("mina"), team.workspace.project()
    for command in ("ls needle", "ls a", "ls b", "ls c"):
        team.shell(name, command)
    monkeypatch.setattr(record_search, "MOST_READ", 2)
    readers = {project.name: RecordReader(project, Person(name, "web"))}
    search = record_search.Search(indexed=Filter(events=["decision"]), text="needle")
    first = record_search.search_page(readers, search, 50, None, backward=True)
    assert first.gave_up_at and not first.records
    second = record_search.search_page(readers, search, 50, first.older, backward=True)
    assert ([each["summary"] for each in second.records], second.older) == (["$ ls needle"], None)
    assert record_search.count_calls(readers, search) == ({}, False)


def test_denying_many_reaches_nobody_else_s_request(team, mina):
    joon = team.name("joon")
    own = team.shell(joon, "npm test")
    team.client(joon).post("/requests/deny", data={"request": [mina.asked.request, own.request]})
    assert mina.is_untouched() and team.state_of(own) == "rejected"
