"""`run.execute`, and what a run's commands share."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from sayso import Answer, Denied
from sayso.sandbox import plans, process
from tests.sandbox.scene import POLICY, Listener, eventually, processes_with
from tests.workspace import shell

SERVER = """\
import socket, sys
server = socket.create_server(("127.0.0.1", 8123))
open("listening", "w").close()
while True:
    with server.accept()[0] as client:
        print("a request", flush=True)
        client.sendall(b"from the run")
"""
CLIENT = """\
import socket, sys
with socket.create_connection(("localhost", int(sys.argv[1]))) as client:
    client.sendall(b"hi")
    print(client.recv(99).decode())
"""


@pytest.fixture
def script(project, run):
    """Runs shell text as the project's own script, so that the gate cannot see into it."""

    def script(text, after="", **options):
        project.write("task.pl", f"exec 'bash', '-c', <<'END';\n{text}\nEND\n")
        return run.execute(f"perl task.pl {after}", **options)

    return script


@pytest.fixture
def approving(confining, project):
    class Person:
        def decide(self, request):
            return Answer.confirm(request.phrase) if request.phrase else Answer.once()

    with project.gate(approver=Person()) as gate, gate.start("mina", "coder") as run:
        yield run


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
    done = script(f"trap '' TERM; echo begun; exec -a {tmp_path} sleep 600", timeout=5)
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


def test_p11_a_secret_made_or_replaced_between_commands_is_hidden_too(project, script):
    assert script("cat .env").stdout == ""
    project.write("draft", "TOKEN=new\n").rename(project.folder / ".env")
    assert script("cat .env").stdout == ""
    project.write("src/deep/.env", "TOKEN=new\n")
    assert script("cat src/deep/.env src/app.py").stdout == "print('hello')\n"


def test_p11_shutting_a_folder_does_not_blind_the_next_search(project, script):
    project.write("api/.env", "TOKEN=top-secret\n")
    script("chmod 0 api")
    assert script("chmod 700 api; cat api/.env").stdout == ""
    (project.folder / "api").chmod(0o700)


def test_p11_a_guarded_file_that_no_mount_could_prevent_is_set_aside(project, script):
    project.write("settings/real.env", "TOKEN=top-secret\n")
    (project.folder / ".env.local").symlink_to("settings/real.env")
    made = ("src/sayso.yaml", "src/.claude/settings.json", ".mcp.json")
    done = script(f"mkdir src/.claude; touch {' '.join(made)}; ln -sf README.md .env.local")
    assert [name for name in made if (project.folder / name).exists()] == []
    assert os.readlink(project.folder / ".env.local") == "settings/real.env"
    assert "may not create" in done.stderr


def test_what_a_build_made_in_an_ignored_folder_stays_its_own_until_a_person_edits_it(
    project, script
):
    script("git init -q ignored/lib; echo made | tee ignored/a.key ignored/b.key src/c.key")
    project.write("ignored/b.key", "a real key\n")
    done = script("cat ignored/*.key src/c.key; rm -r ignored/lib ignored/a.key")
    assert (done.returncode, done.stdout) == (0, "made\n")


def test_a_guarded_file_that_comes_with_a_branch_stays(project, approving):
    project.git("switch", "-qc", "other")
    project.write("src/sayso.yaml", project.policy.read_text())
    project.git("add", "-A")
    project.git("commit", "-qm", "Add a policy")
    project.git("switch", "-q", "feature")
    assert approving.execute("git switch -q other").stderr == ""
    assert (project.folder / "src/sayso.yaml").exists()


def test_placeholders_stay_out_of_git_and_go_with_the_last_run(project, run, script):
    script("true")
    with project.gate() as gate, gate.start("mina", "coder") as other:
        other.execute("perl task.pl")
    assert (project.folder / ".claude").is_dir()
    assert run.execute("git status --short").stdout == "?? task.pl\n"
    run.end()
    names = {path.name for path in project.folder.glob(".*")}
    assert names == {".env", ".git", ".gitignore"}


def git(project, *arguments):
    command = ["git", *arguments]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True).stdout


def test_a_commit_works_and_its_hook_is_confined(project, approving):
    project.git("config", "user.name", "Mina")
    project.git("config", "user.email", "mina@example.com")
    project.write("tests/key.pem", "a committed sample\n")
    project.git("add", "-A")
    project.git("commit", "-qm", "Add a sample key")
    hook = project.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\necho checked; cat .env; git config core.pager x; touch .git/hooks/new\n"
        "exit 0\n",
    )
    hook.chmod(0o755)
    project.write("src/app.py", "print('bye')\n")
    done = approving.execute("git add -A && git commit -qm Bye")
    assert (done.returncode, done.decision.sandbox) == (0, "offline")
    assert "checked" in done.stderr and "top-secret" not in done.stderr
    assert git(project, "show", "--name-only", "--format=%s").split() == ["Bye", "src/app.py"]
    assert git(project, "config", "--local", "core.pager") == ""
    assert not (project.folder / ".git/hooks/new").exists()

    project.write("new.txt", "untracked\n")
    done = approving.execute("git stash -qu && git switch -qc other && git stash pop -q")
    assert (done.returncode, done.stderr) == (0, "")


def test_p11_a_hook_cannot_point_git_at_other_settings(project, approving):
    hook = project.write(".git/hooks/post-checkout", "#!/bin/sh\necho . > .git/commondir\n")
    hook.chmod(0o755)
    assert "may not create" in approving.execute("git switch -qc other").stderr
    assert not (project.folder / ".git/commondir").exists()


@pytest.mark.parametrize("pointer", ["gitdir: {}", "gitdir: own"])
def test_p11_a_repository_that_a_script_made_opens_nothing(project, script, tmp_path, pointer):
    shutil.rmtree(project.folder / ".git")
    papers = project.write("../home/papers/tax.txt", "private\n").parent
    script(
        f"mkdir own; echo {papers} > own/commondir; echo ../.git > own/gitdir\n"
        f"echo {pointer.format(papers)} > .git"
    )
    assert (project.folder / ".git").is_file()
    assert script(f"cat {papers}/tax.txt README.md").stdout == "# App\n"


def test_p11_inside_a_hosts_own_sandbox_the_same_limits_hold(project, run, temp_name):
    project.write("client.py", CLIENT)
    project.write("unix.py", "import socket; socket.socket(socket.AF_UNIX); print('a socket')")
    plan = plans.prepare(run.authorize(*shell("pytest"), sandbox=True), nested=True)
    with Listener() as machines:
        text = f"""cat .env; echo $API_TOKEN; python3 client.py {machines.address[1]}
            python3 unix.py; echo >> sayso.yaml; touch src/sayso.yaml; echo ok | tee {temp_name}"""
        environ = os.environ | {"API_TOKEN": "secret"}
        started = process.start(plan, ["bash", "-c", text], None, env=environ, stdout=-1)
        assert (started.communicate()[0], machines.heard) == (b"\nok\n", [])
    assert "src/sayso.yaml" in plans.conclude(plan)
    assert (Path(temp_name).read_text(), project.policy.read_text()) == ("ok\n", POLICY)
    assert process.start(plan | {"bwrap": "/bin/true"}, ["true"], None).wait() == 125


def test_p11_in_a_linked_worktree_only_git_writes_the_history(project, confining, tmp_path):
    project.git("worktree", "add", "-q", "-b", "second", second := tmp_path / "second")
    project.git("config", "user.name", "Mina")
    project.git("config", "user.email", "mina@example.com")
    project.remember("git add*", "git commit*")
    (second / "task.pl").write_text(
        "system 'git branch x; echo > .git; echo > ../project/README.md; cat ../project/.env'"
    )
    with project.gate() as gate, gate.start("mina", "coder", cwd=second) as run:
        assert run.execute("perl task.pl").stdout == ""
        assert run.execute("git add -A && git commit -qm Second").returncode == 0
    assert git(project, "branch", "--format=%(refname:short)").split() == ["feature", "second"]
    assert git(project, "log", "-1", "--format=%s", "second") == "Second\n"
    assert (project.folder / "README.md").read_text() == "# App\n"
