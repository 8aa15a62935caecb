"""Paths and commands are judged on the caller's machine, never the server's."""

import pytest

from sayso import Gate
from sayso.gate.machine import LocalMachine
from sayso.gate.remote import machine_answers, wire
from tests.server.conftest import TEAM_POLICY
from tests.workspace import shell, write_file

CALLS = [
    shell("cat README.md | wc -l"),
    shell("cat out/passwd"),
    shell("cat *.md src/*.py .e*"),
    shell("cat ~/.ssh/id_rsa"),
    shell("cd src && rm -rf ../out/ app.py"),
    shell("grep -r A=1 ."),
    shell("grep -r B=2 ."),
    shell("rg --hidden -i a=1"),
    shell("find -L . -name x"),
    shell("git push"),
    shell("git push --force origin main"),
    shell("cat loop"),
    shell("echo x > sayso.yaml"),
    shell("cat ../state/sayso.db"),
    shell("cp README.md src/app.py"),
    shell("rm -r .next"),
    shell("sh clean.sh"),
    shell("echo a > /tmp/sayso-none; t=$(mktemp)"),
    write_file("src/new.py"),
    write_file("out/new.py"),
    write_file(".claude/settings.json"),
    ("filesystem.read", {"path": "../project/README.md"}),
]


def test_the_server_decides_as_a_gate_on_the_callers_machine_does(server, coding, tmp_path):
    coding.write("sayso.yaml", TEAM_POLICY)
    coding.write(".env", "A=1\n")
    coding.write("clean.sh", "rm -r src\n")
    (coding.folder / "out").symlink_to(tmp_path)
    (coding.folder / "loop").symlink_to("loop")
    local, remote = coding.run("mina", "claude"), server.gate().start("mina", "claude")
    reasons = set()
    for call in CALLS:
        expected, got = local.check(*call), remote.check(*call)
        got.checks = [check for check in got.checks if check["step"] != "machine"]
        assert got == expected
        reasons.add(got.reason)
    assert reasons >= {"allowed", "needs_approval", "policy_denied"}


def test_the_caller_says_what_a_file_holds_only_of_text_in_the_call(server, coding):
    coding.write(".env", "A=1\n")
    run = server.gate().start("mina", "claude")
    assert run.check(*shell("grep -r B=2 .")).allowed
    assert run.check(*shell("grep -r 'B'=2 .")).verdict == "ask"


def test_a_server_cannot_ask_for_secrets(coding):
    coding.write(".env", "A=1\n")
    coding.write("notes.txt", "private\n")
    coding.write("other.sh", "ls\n")
    coding.write("run.sh", "export API_TOKEN=hunter2\n")
    (coding.folder / "link.sh").symlink_to(".env")

    def told(args, ask, name, *more):
        call = wire.ToolCall(tool="any", args=args, cwd=str(coding.folder))
        question = wire.MachineQuestion(ask=ask, of=(f"{coding.folder}/{name}", *more))
        machine_answers.add_answers(LocalMachine(str(coding.home)), [question] * 9, call)
        return call.machine[1].answer, call.machine[-1].answer

    command = {"command": "sh run.sh link.sh .env notes.txt"}
    assert told(command, "script", "run.sh")[0] == "export API_TOKEN=masked\n"
    for name in (".env", "link.sh", "notes.txt", "other.sh"):
        assert told(command, "script", name)[0] is None
    assert told({"path": ".env", "content": ""}, "contents", ".env")[0] is None
    assert told({"path": "notes.txt"}, "contents", "notes.txt")[0] is None
    assert told(command, "holds", ".env", "exact", "run") == (False, True)


def test_a_client_that_knows_only_the_first_questions_is_asked_no_other(
    server, coding, monkeypatch
):
    coding.write(".gitignore", ".next\n")
    coding.git("add", ".")
    run = server.gate().start("mina", "claude")
    commands = ("cat README.md", "grep -r a src", "rm -r .next", "cp README.md src/app.py")
    commands += (f"sh {coding.write('a.sh', 'ls')}",)
    assert [run.check(*shell(c), mode="auto").verdict for c in commands] == ["allow"] * 5
    monkeypatch.setattr(machine_answers, "_KNOWN", wire.MachineAnswer(ask="cwd", answer="/"))
    assert [run.check(*shell(c), mode="auto").verdict for c in commands] == ["allow", *["ask"] * 4]


def test_scratch_space_lasts_across_calls(server, coding, tmp_path, monkeypatch):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temp))
    run, other = (server.gate().start("mina", "claude") for _ in range(2))
    decision = run.authorize(*write_file(temp / "log"))
    (temp / "log").touch()
    run.finish(decision)
    assert [r.check(*shell(f"rm {temp}/log")).verdict for r in (run, other)] == ["allow", "ask"]


def read_with(server, token, path, **said):
    """As a client in another language would, on a machine that exists only in its answers."""
    said = {"cwd": "/app", "user_home": "/home/mina", "state_folder": "/var/sayso"} | said
    call = {"tool": "filesystem.read", "args": {"path": path}, "cwd": "/app", "machine": []}
    while True:
        reply = server.call("POST /v1/authorize", token, call).json()
        if "machine_questions" not in reply:
            return reply
        assert (reply["verdict"], "id" in reply) == ("deny", False)
        for question in reply["machine_questions"]:
            ask, of = question["ask"], question.get("of", [""])[0]
            answer = said.get(of, of) if ask == "resolve" else said.get(ask, False)
            call["machine"].append(question | {"answer": answer})


def test_the_callers_answers_decide_and_go_into_the_record(server, user):
    wanted = {"user": user, "agent": "claude", "root": "/app"}
    token = server.call("POST /v1/runs", server.key(), wanted).json()["token"]
    assert read_with(server, token, "notes")["verdict"] == "allow"
    linked = read_with(server, token, "notes", **{"/app/notes": "/etc/shadow"})
    assert linked["verdict"] == "ask"
    records = [each for each in server.workspace.records("decision") if each["user"] == user]
    assert len(records) == 2
    assert 'resolve /app/notes: "/etc/shadow"' in records[1]["checks"][-1]["answers"]
    assert "does not fit" in read_with(server, token, "notes", state_folder=7)["error"]


@pytest.mark.parametrize("path", ["/app/notes", "{server}/notes"])
def test_without_a_root_every_path_is_outside(server, user, path):
    wanted = {"user": user, "agent": "claude"}
    token = server.call("POST /v1/runs", server.key(), wanted).json()["token"]
    assert read_with(server, token, path.format(server=server.workspace.folder))["verdict"] == "ask"


def test_a_call_without_files_asks_nothing_of_the_machine_and_is_bound_to_its_folder(server):
    run = server.gate().start("dana", "assistant")
    call = {"tool": "evaluation.write", "args": {"employeeId": 100, "score": run.id}}
    bodies = (call, call, call | {"cwd": "/a"})
    asked = [server.call("POST /v1/authorize", run.token, body).json() for body in bodies]
    assert asked[0]["request"] == asked[1]["request"] != asked[2]["request"]


def test_the_person_is_shown_a_diff_against_the_callers_file(server, coding, user):
    token = server.gate().start(user, "claude").token
    asked = (
        Gate.connect(server.address).attach(token).authorize(*write_file("README.md", "# New\n"))
    )
    details = server.workspace.project().store.requests.get(asked.request).details
    assert "-# App\n+# New" in details
    assert "# App" not in str(server.workspace.records("decision")[-1])


def test_a_home_folder_or_one_above_it_is_no_project(server, workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace.folder))
    notes = workspace.write("app/notes", "")
    for cwd, verdict in ((notes.parent, "allow"), (workspace.folder, "ask"), ("/", "ask")):
        run = server.gate().start("mina", "claude", cwd=cwd)
        assert run.check("filesystem.read", {"path": str(notes)}).verdict == verdict
