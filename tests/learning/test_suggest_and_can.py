"""`sayso suggest` and `sayso can`."""

from sayso import Answer
from tests.workspace import finish, shell, write_file


def approved(workspace, *calls):
    run = workspace.run(approver=lambda request: True)
    for call in calls:
        run.authorize(*(shell(call) if isinstance(call, str) else call))


def suggested(workspace):
    found = workspace.json("suggest")["suggestions"]
    return [([rule["match"] for rule in each["rules"]], each["saves"]) for each in found]


def test_the_narrowest_rules_that_save_most_come_first(coding):
    tests = [f"npm run test -- {name}" for name in "abcd"]
    approved(coding, *tests, *["cargo build --release"] * 3, *[write_file("a.md")] * 2, "make")
    assert suggested(coding) == [
        (["npm run test*"], 4),
        (["cargo build --release"], 3),
        ([f"{coding.folder}/a.md"], 2),
    ]


def test_nothing_that_p5_forbids_or_a_person_refused(coding):
    approved(coding, *["rm -rf build", "frobnicate", ("mcp__db__query", {}), "npm test"] * 3)
    assert suggested(coding) == [(["npm test"], 3)]
    coding.approve(coding.run().authorize(*shell("npm test -- -u")).request, Answer.no())
    assert suggested(coding) == []


def test_a_person_accepts_them_one_by_one(coding):
    approved(coding, *["npm test"] * 3, *["make lint"] * 2)
    assert "at your own terminal" in coding.sayso("suggest", input="y\ny\n").stdout
    assert not coding.rules_file.exists()
    terminal = coding.terminal("suggest")
    for answer in ("y", ""):
        terminal.expect("Remember it")
        terminal.sendline(answer)
    assert finish(terminal)[0] == 0
    assert coding.run().check(*shell("npm test")).approval == "RULE_APPROVED"
    assert suggested(coding) == [(["make lint"], 2)]


def test_rules_that_have_gone_unused(coding):
    coding.remember("npm test*", "make lint*", created_at="2020-01-01T00:00:00Z")
    coding.run().authorize(*shell("npm test"))
    assert [rule["match"] for rule in coding.json("suggest")["unused"]] == ["make lint*"]


def can(workspace, user, agent, *options):
    found = workspace.json("can", "--user", user, "--agent", agent, *options)
    return {each["operation"]: each for each in found}


def test_can_names_the_role_and_the_path(hr):
    dana = can(hr, "dana", "assistant", "--target", "employee:100")
    assert (dana["evaluation.read"]["verdict"], dana["evaluation.read"]["role"]) == (
        ("allow", "staff")
    )
    assert dana["evaluation.read"]["path"][-1] == "user:dana head org:eng"
    assert "condition allowed_evaluation_period" in dana["evaluation.read"]["depends_on"]
    assert (dana["evaluation.write"]["verdict"], "file.move" in dana) == ("ask", False)
    hana = can(hr, "hana", "assistant")["evaluation.write"]
    assert (hana["role"], hana["role_path"]) == ("people", ["user:hana head org:hr"])


def test_can_says_why_not(hr):
    found = can(hr, "joon", "assistant", "--target", "employee:100")
    reasons = [found[name]["reason"] for name in ("evaluation.read", "evaluation.write")]
    assert reasons == ["not_related", "no_permission"]
    assert "no (out_of_scope)" in hr.sayso("can", "--user", "dana", "--agent", "lead").stdout
    assert hr.sayso("can", "--user", "dana", "--agent", "lead", "--target", "100").returncode == 2


def test_a_childs_approvals_suggest_a_rule_for_that_child_alone(coding):
    child = coding.run(agent="boss", approver=lambda request: True).child("helper")
    for _ in range(2):
        child.authorize(*shell("npm test"))
    assert [each["agent"] for each in coding.json("suggest")["suggestions"]] == ["boss/helper"]
    coding.remember("npm test", agent="boss/helper")
    assert suggested(coding) == []
