"""The level in a decision, and what it spares asking. Nothing is run here."""

import os

import pytest

from tests.workspace import shell

# The level, then the verdicts in `ask`, `accept-edits` and `auto`.
CASES = {
    "ls": ("offline", "allow allow allow"),
    "pytest -q": ("offline", "ask allow allow"),
    "unheard-of --all": ("offline", "ask allow allow"),
    'eval "$(cat README.md)"': ("offline", "ask allow allow"),
    "curl localhost:3000": ("offline", "ask allow allow"),
    "pkill -f vite": ("offline", "ask allow allow"),
    "env": ("offline", "ask allow allow"),
    "git commit -m x": ("offline", "ask ask allow"),
    "git init": (None, "ask ask allow"),
    "cd /tmp/sayso-absent && git init && git commit -m x": ("offline", "ask allow allow"),
    "npm install": ("online", "ask ask allow"),
    "docker compose up": (None, "ask ask allow"),
    "npm install && npm test": ("online", "ask ask ask"),
    "pytest && docker ps": (None, "ask ask ask"),
    "git stash && pytest": ("offline", "ask ask ask"),
    "git status && pytest": ("offline", "ask allow allow"),
    "./git commit -m x": ("offline", "ask ask ask"),
    "npx gh pr list": (None, "ask ask ask"),
    "uv run git push": (None, "ask ask ask"),
    "npm install -g typescript": (None, "ask ask allow"),
    "npm install -g ./src": (None, "ask ask ask"),
    "npm link": (None, "ask ask ask"),
    "pipx install .": (None, "ask ask ask"),
    "./docker ps": (None, "ask ask ask"),
    "SAYSO_SANDBOX=online pytest": ("online", "ask ask ask"),
    "cd src && CI=1 SAYSO_SANDBOX='off' pytest": (None, "ask ask ask"),
    "SAYSO_SANDBOX=off ls": (None, "ask ask ask"),
    "export SAYSO_SANDBOX=off; pytest": (None, "ask ask ask"),
    "echo SAYSO_SANDBOX=off; pytest": ("offline", "ask allow allow"),
    "rm -r src; pytest": ("offline", "ask ask ask"),
    "pytest .env": ("offline", "ask ask ask"),
    "pytest > /opt/report": ("offline", "ask ask ask"),
    "pytest > sayso.yaml": (None, "deny deny deny"),
    "SAYSO_SANDBOX=of pytest": (None, "deny deny deny"),
}


@pytest.fixture
def check(project):
    def check(command, mode="accept-edits", sandbox=True):
        with project.gate() as gate:
            return gate.start("mina", "coder").check(*shell(command), mode=mode, sandbox=sandbox)

    return check


@pytest.mark.parametrize("command", CASES)
def test_the_level_and_the_verdicts(check, command):
    decisions = [check(command, mode) for mode in ("ask", "accept-edits", "auto")]
    level, verdicts = CASES[command]
    assert {decision.sandbox for decision in decisions} == {level}
    assert " ".join(decision.verdict for decision in decisions) == verdicts


@pytest.mark.parametrize("options", [[], ["--bare"]])
def test_p11_git_does_not_leave_the_sandbox_unasked_in_a_repository_that_a_script_could_make(
    project, check, options
):
    assert check("git -C src fetch", "auto").allowed
    project.git("init", "-q", *options, "src")
    for command in (
        "git -C src fetch",
        "cd src && gh pr list",
        "git -C src status && gh pr list",
        "git push src HEAD:other",
    ):
        assert check(command, "auto").verdict == "ask", command
    assert check("git -C src status").allowed


@pytest.mark.parametrize(
    "planted, command",
    [
        (".venv/bin/gh", "gh pr list"),
        ("node_modules/.bin/head", "gh pr list | head"),
        ("tools/ssh", "git fetch"),
    ],
)
def test_p11_a_program_that_the_project_stands_in_for_is_its_code(
    project, check, monkeypatch, planted, command
):
    monkeypatch.setenv("PATH", f"{project.folder}/tools:{os.environ['PATH']}")
    project.git("remote", "add", "origin", "https://github.com/acme/app.git")
    project.write(".venv/bin/pytest", "")
    assert check(command).allowed
    project.write(planted, "")
    assert [check(command, mode).verdict for mode in ("accept-edits", "auto")] == ["ask", "ask"]


def test_p11_what_may_run_code_gets_the_limits_of_code(project, check):
    def runs_code(*commands):
        return [check(command, "auto").confinement.runs_code for command in commands]

    assert runs_code("ls", "curl https://example.com", "npm install") == [False, False, True]
    project.write(".venv/bin/ls", "")
    assert runs_code("ls") == [True]


def test_the_tighter_modes_are_not_loosened(check):
    assert check("pytest", "ask-all").verdict == "ask"
    assert check("pytest", "read-only").reason == "mode_denied"


def test_p11_only_a_caller_that_confines_under_a_policy_that_says_so_is_spared(project, check):
    assert check("pytest").allowed
    unconfined = check("pytest", sandbox=False)
    assert (unconfined.verdict, unconfined.sandbox, unconfined.confinement) == ("ask", None, None)
    project.edit_policy("sandbox: true", "")
    assert (check("pytest").verdict, check("pytest").sandbox) == ("ask", None)


def test_p11_a_project_that_is_the_whole_home_folder_is_not_confined(project, check, monkeypatch):
    monkeypatch.setenv("HOME", str(project.folder))
    assert (check("pytest").verdict, check("pytest").sandbox) == ("ask", None)


def test_required_asks_about_unconfined_code_in_every_mode(project, check):
    assert check("pytest", "auto", sandbox=False).allowed
    project.edit_policy("sandbox: true", "sandbox: {required: true}")
    assert check("pytest", "auto", sandbox=False).verdict == "ask"
    assert check("ls", "auto", sandbox=False).allowed
    assert check("pytest", "auto").allowed
    assert check("docker compose up", "auto").verdict == "ask"
    assert check("docker ps", "auto").allowed


def test_the_whitelist_still_holds_and_unknown_never_becomes_a_rule(project, check):
    assert not check("unheard-of", "ask").rememberable
    project.extend_policy("shell: {allow: [ls]}\n")
    assert check("pytest").reason == "policy_denied"


@pytest.mark.parametrize(
    "rules, command, allowed",
    [
        (["SAYSO_SANDBOX=online pytest*"], "SAYSO_SANDBOX=online pytest -q | tail", True),
        (["SAYSO_SANDBOX=off pytest*"], "SAYSO_SANDBOX=off pytest", True),
        (["pytest*"], "SAYSO_SANDBOX=online pytest", False),
        (["pytest*", "env*", "bash*"], "env SAYSO_SANDBOX=off pytest", False),
        (["pytest*", "bash*"], "bash -c 'SAYSO_SANDBOX=off pytest'", False),
        (["SAYSO_SANDBOX=online pytest*"], "SAYSO_SANDBOX=off pytest", False),
        (["SAYSO_SANDBOX=off ls*", "pytest*"], "SAYSO_SANDBOX=off ls; pytest", False),
        (
            ["SAYSO_SANDBOX=online pytest*", "docker*"],
            "SAYSO_SANDBOX=online pytest; docker ps",
            False,
        ),
        (["pytest*", "docker*"], "pytest; docker ps", False),
        (["pytest*", "git stash*"], "git stash && pytest", True),
    ],
)
def test_only_a_rule_made_for_it_lets_code_out(project, check, rules, command, allowed):
    project.remember(*rules)
    assert check(command, "auto").allowed is allowed


def test_the_agent_is_told_that_it_can_send_joined_commands_apart(project):
    decision = project.run().authorize(*shell("pytest && docker ps"), sandbox=True)
    assert "send `docker ps` as a command of its own" in decision.message


def test_p11_a_yes_to_a_confined_run_does_not_cover_an_unconfined_one(project):
    run = project.run()
    project.approve(run.authorize(*shell("pytest"), mode="ask", sandbox=True).request)
    assert not run.authorize(*shell("pytest"), mode="ask").allowed
    assert run.authorize(*shell("pytest"), mode="ask", sandbox=True).allowed


@pytest.mark.parametrize("packed", [False, True])
def test_a_checkout_that_writes_gits_config_is_not_confined(project, check, packed):
    project.git("update-ref", "refs/remotes/origin/theirs", "HEAD")
    project.git("update-ref", "refs/remotes/origin/feature", "HEAD")
    if packed:
        project.git("pack-refs", "--all")
    levels = {
        "git checkout theirs": None,
        "git switch -c mine origin/theirs": None,
        "git switch feature": "offline",
        "git switch -c new": "offline",
    }
    assert {command: check(command).sandbox for command in levels} == levels


def test_p11_only_a_judged_git_command_may_write_the_history(check):
    commands = {"pytest": "", "git log": "reads", "git frob": "reads", "git commit -m x": "writes"}
    assert {command: check(command).confinement.git for command in commands} == commands


def test_the_command_line_takes_the_promise_as_a_flag_or_on_a_line(project):
    who = "--user", "mina", "--agent", "coder"
    flagged = project.json(
        "check", "shell.execute", "--args", '{"command": "pytest"}', *who, "--sandbox"
    )
    line = '{"tool": "shell.execute", "args": {"command": "pytest"}, "sandbox": true}'
    assert (
        flagged["sandbox"] == project.json("check", "-", *who, input=line)["sandbox"] == "offline"
    )
