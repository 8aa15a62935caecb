"""What the record holds, what it leaves out, and how it is read."""

import json

import pytest

from sayso import Answer
from sayso.audit.explain import event_line
from tests.workspace import shell, write_file

H1 = {"employeeId": 100, "period": "2026-H1"}
SECRET = "Zq8vX2mK7pLw4RtY9bNc"
CALLS_WITH_SECRETS = [
    shell(f"curl -H 'Authorization: Bearer {SECRET}' https://example.com"),
    shell(f"API_TOKEN={SECRET} npm test"),
    shell(f"psql postgres://app:{SECRET}@db/app -c 'select 1'"),
    shell(f"mysql --password={SECRET}"),
    shell(f"mysql --password='$$;{SECRET}'"),
    write_file("app.py", f'token = "a$b&{SECRET}"'),
    write_file("a.txt", f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n{SECRET}"),
    shell(f"echo ghp_{SECRET}{SECRET[:16]}"),
    write_file(".env", f"ANYTHING={SECRET}"),
    write_file("config.py", f'password = "{SECRET}"'),
    ("web.fetch", {"url": f"https://example.com/?api_key={SECRET}"}),
    ("mcp__chat__post", {"auth": {"apiKey": SECRET}, "text": f"my key is {SECRET}"}),
    ("set_variable", {"key": "DB_PASSWORD", "value": SECRET}),
    ("fetch", {"headers": [{"name": "X-Api-Key", "value": SECRET}]}),
    ("sign_up", {"password2": SECRET}),
    ("put_secret", {"SecretString": SECRET}),
    write_file("sa.json", json.dumps(f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n")),
    ("filesystem.read", {"path": "a", "password": SECRET}),
]


def stored_bytes(workspace):
    return b"".join(path.read_bytes() for path in workspace.home.rglob("*") if path.is_file())


@pytest.mark.parametrize("call", CALLS_WITH_SECRETS)
def test_a_secret_is_stored_nowhere(coding, call):
    decision = coding.run(approver=lambda request: "always").authorize(*call)
    assert coding.records("decision")[-1]["id"] == decision.id
    assert SECRET.encode() not in stored_bytes(coding)


def test_what_redact_names_stays_out_of_the_record_but_can_be_matched(hr):
    run = hr.run(approver=lambda request: True)
    for comment in ("needs coaching", "needs coaching", "a fine year"):
        run.authorize("evaluation.write", {"employeeId": 100, "comment": comment})
    assert "coaching" not in hr.sayso("audit", "export").stdout
    one, same, other = (r["args"]["comment"] for r in hr.records("decision") if r["approval"])
    assert one == same != other


def test_a_large_argument_is_kept_as_its_hash(coding):
    coding.run().authorize(*write_file("big.txt", "x" * 10_000_000))
    record = coding.records("decision")[0]
    assert record["args"]["content"].startswith("[10,000,000 characters")
    assert len(json.dumps(record)) < 10_000


def test_filters(hr):
    hr.run().authorize("evaluation.read", H1)
    hr.run("joon").authorize("evaluation.read", H1)
    hr.run("joon", "lead").authorize("evaluation.read", H1 | {"employeeId": 200})

    def count(*options):
        return len(hr.json("audit", "--event", "decision", *options))

    assert (count(), count("--user", "joon"), count("--agent", "lead")) == (3, 2, 1)
    assert (count("--target", "employee:100"), count("--target", "employee:10")) == (2, 0)
    assert (count("--verdict", "deny"), count("--since", "1h"), count("--until", "1h")) == (1, 3, 0)


def test_why_explains_in_plain_words(hr):
    allowed, refused = (hr.run(u).authorize("evaluation.read", H1) for u in ("dana", "joon"))
    assert "user:dana head org:eng" in hr.sayso("why", allowed.id).stdout
    assert "No relationship makes the user" in hr.sayso("why", refused.id).stdout
    assert hr.sayso("why", "nothing").returncode == 1


def test_an_agents_text_cannot_drive_the_terminal(coding):
    decision = coding.run().authorize(*shell("make '\x1b]0;owned\x07\u202e'"))
    for command in (("audit",), ("why", decision.id), ("audit", "--json"), ("audit", "export")):
        assert not {"\x1b", "\x07"} & set(coding.sayso(*command).stdout)


def test_statistics(coding):
    run = coding.run()
    run.authorize(*shell("npm test"))
    coding.approve(run.authorize(*shell("npm test")).request, Answer.always())
    for command in ("npm test", "npm test -- -u", "ls", "sayso mode auto"):
        run.authorize(*shell(command))
    found = coding.json("audit", "stats")
    assert (found["asked"], found["saved"], found["denials"]) == (1, 2, {"policy_denied": 1})
    assert "1 policy_denied" in coding.sayso("audit", "stats").stdout


@pytest.mark.parametrize("decoy", ["100", "employee:100", " employee:1", "evaluation.write e"])
@pytest.mark.parametrize("name", ["comment", "token"])
def test_an_agent_cannot_hide_its_target_by_calling_it_a_secret(hr, name, decoy):
    shown = []
    hr.run(approver=shown.append).authorize("evaluation.write", {"employeeId": 100, name: decoy})
    record = hr.records("decision")[0]
    assert shown[0].summary == record["summary"] == "evaluation.write employee:100"
    assert record["targets"] == ["employee:100"]


def test_a_target_that_the_policy_redacts_stays_out(hr):
    hr.edit_policy("redact: [comment]", "redact: [employeeId]")
    hr.run().authorize("evaluation.write", {"employeeId": 100})
    assert "employee:100" not in json.dumps(hr.records("decision"))


def test_the_working_folder_is_no_password(coding):
    command = 'docker run -v "$PWD":/app -v ${PWD}:/src -e TOKEN="$T" -e SECRET="a$(id)" builder'
    coding.run().authorize(*shell(command))
    assert coding.records("decision")[0]["args"] == {"command": command}


CARD = 'card "4111"'
MISPLACED = [
    {"note": {"card": CARD}},
    {"note": {"Card": CARD}},
    {"NOTE": [{"card": CARD}]},
    {"note": json.dumps({"card": CARD})},
    {"note": [json.dumps({"card": CARD})]},
    {"unfit": True, "card": CARD},
]


@pytest.mark.parametrize("args", MISPLACED)
def test_what_redact_names_stays_out_however_the_agent_spells_it(hr, args):
    schema = "{additionalProperties: true, properties: {unfit: false}}"
    hr.edit_policy("redact: [comment]", f"redact: [note.card]\n    input: {schema}")
    hr.run(approver=lambda request: "always").authorize(
        "evaluation.write", {"employeeId": 100, **args}
    )
    assert hr.records("decision")[0]["args"]["employeeId"] == 100
    assert b"4111\\" not in stored_bytes(hr) and b'card "4111' not in stored_bytes(hr)


@pytest.mark.parametrize(
    "condition", ["{'a': true}[args.comment]", "'a'.matches(args.comment)", "args.comment"]
)
def test_a_conditions_error_does_not_quote_what_is_redacted(hr, condition):
    hr.edit_policy("redact: [comment]", f'redact: [comment]\n    when: "{condition}"')
    run = hr.run()
    args = {"employeeId": 100, "comment": f'("{SECRET}"\n' * 50}
    assert run.authorize("evaluation.write", args).reason == "error"
    assert SECRET.encode() not in stored_bytes(hr)
    missing = run.check("evaluation.write", {"employeeId": 100}).checks[-1]["detail"]
    assert missing.endswith('"comment"')


def test_the_listing_leaves_out_successes_unless_asked(hr):
    run = hr.run()
    for error in ("timed out", None, None, None):
        run.finish(run.authorize("evaluation.read", H1), error)
    listed = hr.sayso("audit", "--limit", "4").stdout
    assert (listed.count("Allowed"), "timed out" in listed, "success" in listed) == (3, True, False)
    assert hr.sayso("audit", "--event", "result").stdout.count("success") == 3


def test_a_leaders_approval_is_not_shown_as_the_persons():
    record = {"event": "exception_approved", "agent": "lead", "grant_ref": "grant-1", "by": "pat"}
    assert event_line(record) == "exception_approved: by lead under pat's grant-1"
