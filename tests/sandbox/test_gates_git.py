"""The gate asks git outside the sandbox, about repositories that a script may have made."""

import os
import subprocess

import pytest

from sayso.gate.git_queries import git, is_as_in_index


@pytest.fixture
def inner(project):
    def inner(script):
        subprocess.run(script, shell=True, cwd=project.folder / "inner", check=True)

    project.write("inner/a", "text\n")
    inner("git init -q && git add a")
    return inner


@pytest.mark.parametrize(
    "change, is_same",
    [
        ("true", True),
        ("touch -d tomorrow a", True),
        ("printf 'text\\r\\n' > a", True),
        ("ln -s a link; git add link; touch -h link", True),
        ("cp -p a ../was; echo next > a; touch -r ../was a", False),
        ("touch new", False),
        ("echo x > new; git add -N new", False),
        ("rm a; mkfifo a", False),
        ("git update-index --assume-unchanged a", False),
    ],
)
def test_what_git_can_bring_back(project, inner, change, is_same):
    inner(f"mkdir in; git mv a in; cd in; sleep 0.02; {change}")
    assert is_as_in_index(f"{project.folder}/inner/in") is is_same


def test_p11_it_runs_no_filter_monitor_or_fetch_of_the_repository(project, inner):
    mark, folder = project.folder / "ran", f"{project.folder}/inner"
    settings = {
        "filter.x.clean": f"touch {mark}; cat",
        "core.fsmonitor": f"touch {mark}; false",
        "core.sshCommand": f"touch {mark}; false",
        "remote.origin.url": "ssh://localhost/x",
        "remote.origin.promisor": "true",
    }
    inner(f"git update-index --add --cacheinfo 100644,{'1' * 40},.gitignore")
    inner("git update-index --skip-worktree .gitignore; echo 'a filter=x' > .gitattributes")
    inner("touch -d tomorrow a; " + "; ".join(f"git config {k} '{v}'" for k, v in settings.items()))
    assert is_as_in_index(f"{folder}/a")
    assert git(folder, "ls-files", "--others", "--exclude-standard") == ".gitattributes"
    assert not mark.exists()
    inner("git -c core.fsmonitor= ls-files --modified")
    assert mark.exists()


@pytest.mark.parametrize("is_repository", [True, False])
def test_p11_it_is_never_a_git_from_the_project(project, monkeypatch, is_repository):
    if not is_repository:
        (project.folder / ".git").rename(project.folder / "was")
    project.write("bin/git", "#!/bin/sh\necho planted\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}/bin:bin:{os.environ['PATH']}")
    assert git(str(project.folder), "version").startswith("git version")
