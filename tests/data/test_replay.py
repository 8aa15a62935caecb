"""A replay goes by the record, and neither fetches nor spends."""

from sayso.gate.analysis.replay import replay
from sayso.policy.loading import PolicyText
from sayso.store.records import Filter
from tests.server.serving import serving
from tests.workspace import shell, write_file


def replayed(workspace, old="", new=""):
    text = workspace.policy.read_text()
    assert old in text
    draft = PolicyText(str(workspace.policy), text.replace(old, new)).compile()
    found = replay(workspace.project(), draft, Filter())
    changes = [(each.after.verdict, each.after.cause, each.count) for each in found.changes]
    return found.unchanged, changes, [each.cause for each in found.unjudged]


def test_a_call_that_a_server_was_asked_about_is_judged(hr):
    with serving(hr) as server:
        run = server.gate().start("dana", "assistant")
        assert run.authorize("evaluation.write", {"employeeId": 100}).verdict == "ask"
        assert run.authorize("file.move", {"source": "a", "destination": "b"}).verdict == "ask"
    elsewhere = ["its paths were judged on another machine"]
    assert replayed(hr) == (1, [], elsewhere)
    assert replayed(hr, "mode: ask", "mode: auto") == (0, [("allow", "allowed", 1)], elsewhere)


def test_the_branch_that_is_checked_out_makes_no_difference(coding):
    coding.extend_policy("mode: auto\nbranches: {protected: [release]}\n")
    run = coding.run("mina", "claude", wait=0)
    commands = ("git commit -m x", "git commit -m x && git push", "git status")
    for branch in ("feature", "release"):
        coding.git("checkout", "--quiet", "-B", branch)
        verdicts = [run.authorize(*shell(each), sandbox=True).verdict for each in commands]
        assert verdicts[0] == ("ask" if branch == "release" else "allow")
    run.authorize(*write_file("a.txt"))
    seen = []
    for branch in ("feature", "release", "other"):
        coding.git("checkout", "--quiet", "-B", branch)
        assert replayed(coding) == (7, [], [])
        seen.append(replayed(coding, "[release]", "[release, feature]"))
    assert seen[0] == seen[1] == seen[2] and "protected-branch" in seen[0][1][0][1]


def test_a_confined_command_is_judged_as_confined(coding):
    coding.extend_policy("mode: accept-edits\nsandbox: true\n")
    assert coding.run("mina", "claude").authorize(*shell("npm test"), sandbox=True).sandbox
    assert replayed(coding) == (1, [], [])


def test_lookups_come_from_the_record(shop, tickets):
    shop.extend_policy(f"lookups: {{ticket: {{url: '{tickets.url}/relations/{{id}}'}}}}\n")
    run = shop.run()
    for tool, id in (("ticket.read", 7), ("ticket.read", 8), ("ticket.read", 9), ("show", 7)):
        run.authorize(tool, {"id": id})
    tickets.asked.clear()
    assert replayed(shop) == (4, [], [])
    stricter = (
        "from: id, type: ticket, relation: viewer",
        "from: id, type: ticket, relation: watcher",
    )
    assert replayed(shop, *stricter)[1] == [("deny", "not_related", 1)]
    assert "needs a lookup" in replayed(shop, "[read_ticket]", "[show]")[2][0]
    assert tickets.asked == []


def test_limits_are_not_spent_and_what_they_held_back_is_not_newly_allowed(shop):
    shop.extend_policy("limits: {cap: {operations: [refund], per: run, sum: args.n, max: 5}}\n")
    run = shop.run()
    assert [run.authorize("refund", {"customer": 1, "n": 4}).allowed for _ in "12"] == [True, False]
    unchanged, changes, (cause,) = replayed(shop)
    assert (unchanged, changes, "past a limit" in cause) == (1, [], True)
    assert replayed(shop, "max: 5", "max: 3")[1] == [("deny", "limit_reached", 1)]
    assert run.authorize("refund", {"customer": 1, "n": 1})
