"""`run.execute`, and what a run's commands share."""

import os
from pathlib import Path

import pytest

from sayso import Denied
from tests.sandbox.scene import CLIENT, Listener, eventually, processes_with
from tests.workspace import finish

SERVER = """\
import socket, sys
server = socket.create_server(("127.0.0.1", 8123))
open("listening", "w").close()
while True:
    with server.accept()[0] as client:
        print("a request", flush=True)
        client.sendall(b"from the run")
"""


def test_output_status_and_input_are_passed_and_the_outcome_recorded(project, script):
    done = script("cat; echo warned >&2; exit 3", input="given")
    assert (done.returncode, done.stdout, done.stderr, done.hint) == (3, "given", "warned\n", "")
    decision, result = project.records()[-2:]
    assert (decision["sandbox"], decision["approval"]) == ("offline", "MODE_APPROVED")
    assert (result["decision"], result["error"]) == (done.decision.id, "exit status 3")
    assert script("kill -KILL $$").returncode == 137


def test_a_call_that_needs_a_person_raises_and_does_not_run(project, run):
    with pytest.raises(Denied) as denied:
        run.execute("rm README.md")
    assert denied.value.decision.verdict == "ask"
    assert (project.folder / "README.md").exists()


def test_the_time_limit_ends_a_command_that_ignores_a_polite_request(script, tmp_path):
    script("true")  # the run's first command is the slow one
    done = script(f"trap '' TERM; echo begun; exec -a {tmp_path} sleep 600", timeout=3)
    assert (done.returncode, done.timed_out, done.stdout) == (124, True, "begun\n")
    eventually(lambda: not processes_with(str(tmp_path)))


def test_a_server_is_reached_by_the_runs_next_command_and_ends_with_the_run(project, run, tmp_path):
    project.write("server.py", SERVER)
    project.write("client.py", CLIENT)
    assert run.execute(f"python3 server.py {tmp_path.name} &").returncode == 0
    eventually((project.folder / "listening").exists)
    with run.child() as child:
        assert child.execute("python3 client.py 8123").stdout == "from the run\n"
    assert run.execute("python3 client.py 8123").stdout == "from the run\n"
    with project.gate() as gate, gate.start("mina", "coder") as other:
        assert "Connection refused" in other.execute("python3 client.py 8123").stderr
    assert processes_with(tmp_path.name)
    run.end()
    assert not processes_with(tmp_path.name)


def test_a_stop_ends_what_the_run_left_running(project, script, tmp_path):
    script(f"exec -a {tmp_path} sleep 600 &")
    eventually(lambda: processes_with(str(tmp_path)))
    assert finish(project.terminal("stop", "--all"))[0] == 0
    assert not processes_with(str(tmp_path))


def test_a_later_command_can_stop_the_runs_server(script, tmp_path):
    pid = script(f"exec -a {tmp_path} sleep 600 & echo $!").stdout.strip()
    assert script(f"kill {pid}").returncode == 0
    eventually(lambda: not processes_with(str(tmp_path)))


def test_only_the_ports_that_the_policy_names_lead_to_the_machine(project, run):
    project.write("client.py", CLIENT)
    with Listener() as named, Listener() as other:
        project.edit_policy("sandbox: true", f"sandbox: {{ports: [{named.address[1]}]}}")
        assert run.execute(f"python3 client.py {named.address[1]}").stdout == "hello\n"
        refused = run.execute(f"python3 client.py {other.address[1]}")
        assert "sandbox: {ports: [NUMBER]}" in refused.hint
        project.edit_policy(f"ports: [{named.address[1]}]", "ports: []")
        assert "hello" not in run.execute(f"python3 client.py {named.address[1]}").stdout
        assert (len(named.heard), other.heard) == (1, [])


def test_temp_files_pass_between_commands_and_the_agents_other_tools(run, script, temp_name):
    written = run.authorize("filesystem.write", {"path": f"{temp_name}.in", "content": "in\n"})
    Path(f"{temp_name}.in").write_text("in\n")
    run.finish(written)
    Path(f"{temp_name}.other").write_text("somebody else's\n")

    assert script(f"cat {temp_name}.* > {temp_name}-out").returncode == 0
    assert Path(f"{temp_name}-out").read_text() == "in\n"
    assert run.authorize("filesystem.read", {"path": f"{temp_name}-out"}).allowed
    assert run.execute(f"rm {temp_name}.in").returncode == 0
    assert not os.path.lexists(f"{temp_name}.in")
    run.end()
    assert not os.path.islink(f"{temp_name}-out")
    assert Path(f"{temp_name}-out").read_text() == "in\n"


def test_a_cache_is_written_as_a_copy_that_the_project_keeps(project, confining):
    cached = project.write("../home/.cache/tool/entry", "the person's\n")
    project.write("poison.pl", "open F, '>>', qq($ENV{HOME}/.cache/tool/entry) or die; print F 1")
    project.write("show.pl", "exec 'cat', qq($ENV{HOME}/.cache/tool/entry)")
    for command in ("perl poison.pl", "perl show.pl"):
        with project.gate() as gate, gate.start("mina", "coder") as run:
            done = run.execute(command)
        assert done.returncode == 0
    assert done.stdout == "the person's\n1"
    assert cached.read_text() == "the person's\n"


def test_the_settings_open_what_they_name_and_no_more(project, script, tmp_path):
    settings = "sandbox: {write: [~/bazel], secrets: [.env.test, TEST_TOKEN]}"
    project.edit_policy("sandbox: true", settings)
    project.write(".env.test", "for tests\n")
    done = script(
        "cat .env.test .env; echo $TEST_TOKEN$REAL_TOKEN; touch ~/bazel/a ~/b; echo >> .env.test",
        env=os.environ | {"TEST_TOKEN": "one", "REAL_TOKEN": "two"},
    )
    assert done.stdout == "for tests\none\n"
    assert [path.name for path in (tmp_path / "home").rglob("*")] == ["bazel", "a"]
    assert (project.folder / ".env.test").read_text() == "for tests\n"


def test_an_approved_file_is_opened_to_that_command_and_no_other(project, approving):
    project.write("show.pl", "system 'cat', '.env', '.env.local', '../a.txt', '../b.txt'")
    for name in (".env.local", "../a.txt", "../b.txt"):
        project.write(name, f"{name}\n")
    assert approving.execute("perl show.pl .env.local ../a.txt").stdout == ".env.local\n../a.txt\n"
    assert approving.execute("perl show.pl").stdout == ""
    assert approving.execute("ls .env && perl show.pl").stdout == ".env\n"

    project.write("write.pl", "print 1; open F, '>', '../b.txt' and print F 2")
    assert approving.execute("perl write.pl > ../new.txt").returncode == 0
    assert (project.folder / "../new.txt").read_text() == "1"
    assert (project.folder / "../b.txt").read_text() == "../b.txt\n"


@pytest.mark.parametrize(
    "command, path, text",
    [
        ("sed -i s/old/new/ ../notes.txt", "../notes.txt", "new\n"),
        ("rm ../notes.txt", "../notes.txt", None),
        ("mkdir -p ~/made && cp ../notes.txt ~/made/copy", "../home/made/copy", "old\n"),
        ("cat .env > copy.txt", "copy.txt", "TOKEN=top-secret\n"),
        ("rm -r vendor", "vendor", None),
        ("mv vendor third_party", "third_party/lib/key.pem", "old\n"),
        ("sed -i s/old/new/ .husky/pre-commit", ".husky/pre-commit", "new\n"),
        ("grep -r absent . || echo none > n", "n", "none\n"),
    ],
)
def test_listed_programs_do_what_was_approved(project, approving, command, path, text):
    for name in ("../notes.txt", "vendor/lib/key.pem", "vendor/lib/a.txt", ".husky/pre-commit"):
        project.write(name, "old\n")
    (project.folder / "vendor/lib/.git").mkdir()
    project.write("vendor/lib/.git/HEAD", "old\n")
    done = approving.execute(command)
    assert (done.returncode, done.stderr, done.decision.sandbox) == (0, "", "offline")
    file = project.folder / path
    assert (file.read_text() if file.exists() else None) == text


def test_a_command_can_start_in_a_folder_that_is_hidden_from_it(project, run):
    papers = project.write("../home/papers/tax.txt", "private\n").parent
    done = run.execute(f"perl -e 'print <*>'; cd {project.folder} && cat README.md", cwd=papers)
    assert done.stdout == "# App\n"


def test_p11_the_path_of_an_exception_is_opened_only_by_its_approval(project, approving):
    project.extend_policy(
        "exceptions:\n  schema: {tier: low, paths: [db/], operations: [filesystem.write]}\n"
    )
    schema = project.write("db/schema.sql", "old\n")
    approving.execute("perl -e 'system q(echo new > db/schema.sql)'")
    assert schema.read_text() == "old\n"
    approving.execute("perl -e 'print 1' > db/schema.sql")
    assert schema.read_text() == "1"


def test_a_tools_temp_files_are_not_left_for_the_persons_own_tools(run, script, temp_name):
    name = os.path.basename(temp_name)
    made = script(f'echo kept > "$TMPDIR/{name}"; echo "$TMPDIR/{name}"').stdout.strip()
    with open(made) as file:
        assert (file.read(), os.path.lexists(temp_name)) == ("kept\n", False)
    run.end()
    assert not any(map(os.path.lexists, (os.path.dirname(made), temp_name)))


@pytest.mark.parametrize(
    "command, left",
    [
        ("cp -r src copy && perl -e 'open F, q(>src/new) or die'", {"src", "copy"}),
        ("mv src moved && perl -e 1", {"moved"}),
        ("rm -r src && perl -e 1", set()),
    ],
)
def test_a_command_with_code_copies_moves_and_removes_folders(project, approving, command, left):
    assert approving.execute(command).stderr == ""
    assert {path.parent.name for path in project.folder.glob("*/app.py")} == left
