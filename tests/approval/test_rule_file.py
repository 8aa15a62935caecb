"""`approval-rules.json` is the person's too."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Answer, SaysoError
from sayso.gate.admin.rule_review import rule_objection
from tests.workspace import shell, write_file

TEST = shell("npm test")


def rules_in(workspace):
    return json.loads(workspace.rules_file.read_text())["rules"]


def test_a_hand_edit_binds_the_next_call(coding):
    run = coding.run()
    for match, verdict in (("npm test*", "allow"), ("npm nest*", "ask"), ("npm test", "allow")):
        coding.remember(match)
        assert run.authorize(*TEST).verdict == verdict
    coding.rules_file.unlink()
    assert run.authorize(*TEST).verdict == "ask"


@pytest.mark.parametrize(
    ("narrowing", "verdict"),
    [
        ({"user": "dana", "agent": "assistant", "expires": "2999-01-01"}, "allow"),
        ({"user": "mina"}, "ask"),
        ({"agent": "lead"}, "ask"),
        ({"expires": "2020-01-01T00:00:00Z"}, "ask"),
        ({"expires": "soon"}, "ask"),
        ({"user": ""}, "ask"),
        ({"user": " dana"}, "ask"),
        ({"usr": "mina"}, "ask"),
        ({"project": "/elsewhere"}, "ask"),
    ],
)
def test_optional_keys_only_narrow(coding, narrowing, verdict):
    coding.remember("npm test*", **narrowing)
    assert coding.run().check(*TEST).verdict == verdict


def test_a_rule_folds_the_question_in_any_mode_that_asks(coding):
    coding.remember("npm test*")
    verdicts = [coding.run().check(*TEST, mode=m).verdict for m in ("ask-all", "read-only")]
    assert verdicts == ["allow", "deny"]


@pytest.mark.parametrize("match", ["{folder}/src", "{folder}/src/*", "{folder}/src/", "src/app.py"])
def test_a_file_rule_is_never_a_folder_or_a_glob(coding, match):
    coding.remember(match.format(folder=coding.folder), operation="filesystem.write")
    assert coding.run().check(*write_file("src/app.py")).verdict == "ask"


def test_a_broken_entry_is_ignored_alone_reported_and_kept(coding, caplog):
    coding.remember("npm test*")
    broken = [{"operation": "shell.execute"}, "make*", {"note": "메모"}]
    coding.rules_file.write_text(json.dumps({"version": 1, "rules": broken + rules_in(coding)}))
    run = coding.run(approver=lambda request: "always")
    assert run.authorize(*TEST).approval == "RULE_APPROVED"
    assert "rule 2 is ignored" in caplog.text
    assert run.authorize(*shell("npm run lint")).allowed
    assert (rules_in(coding)[:3], len(rules_in(coding))) == (broken, 5)
    assert [bool(each["problem"]) for each in coding.json("rules")] == [True] * 3 + [False] * 2


@pytest.mark.parametrize("text", ['{"version": 1, "rules": [', "[]", '{"version": 2, "rules": []}'])
def test_a_file_that_does_not_parse_is_never_overwritten(coding, caplog, text):
    run = coding.run()
    coding.rules_file.write_text(text)
    request = run.authorize(*TEST).request
    assert "no remembered rule applies" in caplog.text
    with pytest.raises(SaysoError, match=r"approval-rules\.json"):
        coding.approve(request, Answer.always())
    assert coding.sayso("rules", "remove", "1").returncode == 2
    assert coding.rules_file.read_text() == text
    coding.approve(request)
    assert run.authorize(*TEST).allowed


def test_as_windows_saves_it(coding):
    coding.remember("npm test*")
    text = json.dumps(json.loads(coding.rules_file.read_text()), indent="\t")
    coding.rules_file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert coding.run().check(*TEST).allowed


def test_writers_in_parallel_lose_nothing(coding):
    program = (
        "import sys; from sayso import Gate\n"
        "run = Gate.open(approver=lambda request: 'always').start('dana', 'assistant')\n"
        "for n in range(5):\n"
        "    assert run.authorize('filesystem.write', {'path': f'{sys.argv[1]}-{n}.txt'})\n"
    )
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda w: subprocess.run([sys.executable, "-c", program, w]), "abcd"))
    assert len({rule["match"] for rule in rules_in(coding)}) == 20
    assert len(coding.records("rule_added")) == 20


@pytest.mark.parametrize(
    ("remember", "same_target", "other_target"),
    [("arguments", "ask", "ask"), ("targets", "allow", "ask")],
)
def test_other_operations_are_remembered_as_they_say(hr, remember, same_target, other_target):
    hr.relate("org:web org employee:101")
    hr.edit_policy("    redact: [comment]\n", f"    remember: {remember}\n")
    run = hr.run()
    first = {"employeeId": 100, "score": 4}
    hr.approve(run.authorize("evaluation.write", first).request, Answer.always())
    calls = (dict(reversed(first.items())), first | {"score": 5}, first | {"employeeId": 101})
    verdicts = [run.check("evaluation.write", args).verdict for args in calls]
    assert verdicts == ["allow", same_target, other_target]


def test_what_is_redacted_or_marked_never_is_not_remembered(hr):
    args = {"employeeId": 100, "comment": "private"}
    assert not hr.run().check("evaluation.write", args).rememberable
    hr.edit_policy("    redact: [comment]\n", "    remember: never\n")
    assert not hr.run().check("evaluation.write", {"employeeId": 100}).rememberable


def test_listing_shows_use_and_removing_is_audited(coding):
    assert coding.as_person("rules", "add", "npm test*")[0] == 0
    run = coding.run()
    assert [run.authorize(*TEST).approval for _ in "12"] == ["RULE_APPROVED"] * 2
    (rule,) = coding.json("rules")
    assert (rule["origin"], rule["uses"], bool(rule["last_used"])) == ("rules add", 2, True)
    assert "npm test*" in coding.sayso("rules").stdout
    assert coding.sayso("rules", "remove", "1").returncode == 0
    assert coding.records("rule_removed")[0]["rule"] == rule["id"]
    assert run.authorize(*TEST).verdict == "ask"


def test_listing_loads_neither_the_policy_nor_the_parsers(coding):
    coding.remember("npm test*")
    imports = coding.sayso("rules", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "sayso.cli.rules" in imports or "sayso.approval.rule_book" in imports
    for heavy in ("tree_sitter", "cel_expr", "ruamel", "jsonschema_rs", "sayso.policy.compiler"):
        assert heavy not in imports


def test_a_rule_from_a_past_call(coding):
    run = coding.run()
    safe, destructive = run.authorize(*shell("npm run test -- -u")), run.authorize(*shell("rm a"))
    assert coding.as_person("rules", "add", "--from", destructive.id)[0] == 1
    assert coding.as_person("rules", "add", "--from", safe.id)[0] == 0
    assert [(r["match"], r["user"]) for r in rules_in(coding)] == [("npm run test*", "dana")]


def test_importing_goes_by_p5_and_names_what_it_left_out(coding):
    coding.remember("npm test*", "rm *")
    coding.write("shared.json", coding.sayso("rules", "export").stdout)
    coding.rules_file.unlink()
    status, shown = coding.as_person("rules", "import", "shared.json")
    assert (status, "Left out rule 2" in shown) == (0, True)
    assert [rule["match"] for rule in rules_in(coding)] == ["npm test*"]


@pytest.mark.parametrize(
    ("operation", "match", "objection"),
    [
        ("filesystem.write", "/app/src/*", "never a folder or a glob"),
        ("web.fetch", "https://docs.example/3/", "such as https://docs.example"),
        ("web.fetch", "https://docs.example", ""),
    ],
)
def test_a_rule_that_could_never_match_is_flagged(coding, operation, match, objection):
    found = rule_objection(coding.project(), operation, match) or ""
    assert found.endswith(objection) and bool(found) == bool(objection)
