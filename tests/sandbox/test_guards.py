"""P11 over time: what changes between commands, git's own commands, and a host's sandbox."""

import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from sayso.sandbox import plans, process
from sayso.sandbox.built_views import BuiltViews
from sayso.sandbox.mounts import Mounts, real
from sayso.sandbox.namespaces import Namespaces
from sayso.sandbox.programs import SandboxError, trusted_program
from tests.sandbox.scene import CLIENT, POLICY, Listener
from tests.workspace import shell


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
    next(project.folder.glob(".git.held-*")).rename(project.folder / ".git")  # as a server could
    assert script(f"cat {papers}/tax.txt README.md").stdout == "# App\n"


# With the filter that a kernel too old for Landlock's sockets gets too.
POOLS = """\
import multiprocessing, socket
if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(abs, [-1]))
    socket.socket(socket.AF_UNIX)
    print("a Unix socket")
"""


def test_p11_inside_a_hosts_own_sandbox_the_same_limits_hold(project, run, temp_name):
    project.write("client.py", CLIENT)
    project.write("unix.py", POOLS)
    plan = plans.prepare(run.authorize(*shell("pytest"), sandbox=True), nested=True)
    with Listener() as machines:
        text = f"""cat .env; echo $API_TOKEN; python3 client.py {machines.address[1]}
            python3 unix.py; echo >> sayso.yaml; touch src/sayso.yaml; echo ok | tee {temp_name}"""
        environ = os.environ | {"API_TOKEN": "secret"}
        started = process.start(plan, ["bash", "-c", text], None, env=environ, stdout=-1)
        assert (started.communicate()[0], machines.heard) == (b"\n[1]\n[1]\nok\n", [])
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


def test_git_sees_a_committed_secret_in_each_worktree_of_the_workspace(project, run, tmp_path):
    project.write("sample.key", "a committed sample\n")
    project.git("add", "-A")
    project.git("commit", "-qm", "Add a sample key")
    project.git("worktree", "add", "-q", second := tmp_path / "second")
    decision = run.authorize(*shell("git status"), sandbox=True)
    workspace = str(project.folder), str(second)
    decision.confinement = replace(decision.confinement, workspace=workspace)
    words = ["sh", "-c", f"git status --short; git -C {second} status --short"]
    assert process.start(plans.prepare(decision), words, None, stdout=-1).communicate()[0] == b""


def test_p11_a_path_that_becomes_a_link_as_it_is_mounted_is_noticed(confining, tmp_path):
    folder, elsewhere = tmp_path / "hooks", tmp_path / "elsewhere"
    folder.mkdir()
    elsewhere.mkdir()

    class Raced(Namespaces):
        def view(self, arguments):
            folder.rename(tmp_path / "gone")
            folder.symlink_to("elsewhere")
            return super().view(arguments)

    mounts = Mounts()
    mounts.open(str(tmp_path))
    mounts.freeze(str(folder))
    with closing(Raced(trusted_program("bwrap"), [])) as namespaces, pytest.raises(SandboxError):
        BuiltViews(namespaces).get(mounts, "offline")


@pytest.mark.parametrize(
    "more, stays",
    [
        ("git config user.name x", True),
        ("git config core.fsmonitor ./task.pl", False),
        ("touch .git/hooks/pre-push", False),
        ("mv .git elsewhere; echo gitdir: elsewhere > .git", False),
    ],
)
def test_p11_a_script_gives_the_project_only_a_plain_repository(project, script, more, stays):
    (project.folder / ".git").rename(project.folder.parent / "was")
    done = script(f"git init -q; {more}")
    assert ((project.folder / ".git").exists(), "may not create" not in done.stderr) == (stays,) * 2


@pytest.mark.parametrize("name", ["link/absent/x", "dangling", "dangling/x", "absent/../link"])
def test_a_path_that_does_not_exist_is_resolved_as_python_does(tmp_path, name):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    (tmp_path / "dangling").symlink_to("link/absent")
    assert real(f"{tmp_path}/{name}") == os.path.realpath(f"{tmp_path}/{name}")
