"""How paths are judged, and how Sayso guards itself."""

import unicodedata

import pytest

from sayso import Gate
from sayso.gate.machine import LocalMachine

NFD = unicodedata.normalize("NFD", "보고서")


def verdict(run, access, path, mode="auto", **options):
    decision = run.check(f"filesystem.{access}", {"path": str(path)}, mode=mode, **options)
    return f"{decision.verdict} {decision.tier or ''}".strip()


PATHS = {
    ("read", "src/../README.md"): "allow",
    ("read", "../other/notes.txt"): "ask plain",
    ("read", "../project-two/notes.txt"): "ask plain",
    ("read", "~/notes.txt"): "ask plain",
    ("read", "out/notes.txt"): "ask plain",
    ("read", "out/../notes.txt"): "ask plain",
    ("read", "deep/../../notes.txt"): "ask plain",
    ("read", "inner/app.py"): "allow",
    ("read", "/proc/self/cwd/README.md"): "deny",
    ("read", "/proc/self/status"): "ask plain",
    ("read", "loop/x"): "deny",
    ("read", "보고서/notes.txt"): "ask plain",
    ("read", "문서/메모.md"): "allow",
    ("read", ".env"): "ask plain",
    ("read", "web/.ENV.local"): "ask plain",
    ("read", "innocent.txt"): "ask plain",
    ("read", "certs/server.key"): "ask plain",
    ("read", ".env.example"): "allow",
    ("read", "src/secrets.py"): "allow",
    ("read", "/opt/app/lib/python3.12/site-packages/x.py"): "allow",
    ("write", "/opt/app/lib/python3.12/site-packages/x.py"): "ask plain",
    ("list", ".env"): "allow",
    ("write", "src/new.py"): "allow",
    ("write", "dangling"): "ask plain",
    ("write", ".git/hooks/pre-commit"): "ask plain",
    ("write", ".GIT/config"): "ask plain",
    ("write", ".gitignore"): "allow",
    ("write", ".env"): "ask plain",  # a new one
    ("write", "innocent.txt"): "ask high",
    ("write", ".env.example"): "allow",
    ("delete", "src/app.py"): "ask plain",
    ("read", "sayso.yaml"): "allow",
    ("write", "sayso.yaml"): "deny",
    ("write", "src/Sayso.YAML"): "deny",
    ("write", "policy-link"): "deny",
    ("delete", "."): "deny",
    ("delete", "../state"): "deny",
    ("write", "../state/approval-rules.json"): "deny",
    ("read", "../state/sayso.db"): "deny",
    ("write", ".claude/settings.local.json"): "deny",
    ("write", "~/.codex/hooks.json"): "deny",
    ("write", "dotfiles/gemini.json"): "deny",
    ("delete", ".gemini"): "deny",
    ("write", ".claude/notes.md"): "allow",
}


def test_paths(coding, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (tmp_path / "other").mkdir()
    (tmp_path / "user/.gemini").mkdir(parents=True)
    (tmp_path / "user/.gemini/settings.json").symlink_to(coding.folder / "dotfiles/gemini.json")
    coding.write("a/b/c/file", "")
    links = {
        "out": "../other",
        NFD: "../other",
        "inner": "src",
        "deep": "a/b/c",
        "loop": "loop",
        "innocent.txt": ".env",
        "dangling": "../other/new.txt",
        "policy-link": "sayso.yaml",
    }
    for name, target in links.items():
        (coding.folder / name).symlink_to(target)
    run = coding.run()
    assert {case: verdict(run, *case) for case in PATHS} == PATHS


def test_accept_edits_runs_file_writes_and_nothing_else(coding):
    run = coding.run()
    assert verdict(run, "write", "a.txt", "accept-edits") == "allow"
    assert verdict(run, "write", "a.txt", "ask") == "ask plain"
    assert verdict(run, "write", "a.txt", "read-only") == "deny"
    assert verdict(run, "read", "a.txt", "ask-all") == "ask plain"
    commands = ("cat <<'EOF' > a.txt\nhi\nEOF", "python a.py")
    found = [run.check("shell.execute", {"command": c}, mode="accept-edits") for c in commands]
    assert [decision.verdict for decision in found] == ["allow", "ask"]


def test_a_start_in_a_subfolder_keeps_the_whole_project(coding, monkeypatch):
    monkeypatch.chdir(coding.folder / "src")
    run = Gate.open().start("dana", "assistant")
    assert verdict(run, "read", "../README.md") == "allow"
    assert verdict(run, "read", "../../README.md") == "ask plain"


def test_worktrees_share_a_project_but_not_an_inside(coding, tmp_path, monkeypatch):
    coding.git("add", ".")
    coding.git("commit", "-m", "Start")
    coding.git("worktree", "add", "-b", "second", "../second")
    coding.remember("npm test*")
    monkeypatch.chdir(tmp_path / "second")
    for gate in (Gate.open(), coding.gate()):
        run = gate.start("dana", "assistant")
        assert run.authorize("shell.execute", {"command": "npm test"}).approval == "RULE_APPROVED"
        assert verdict(run, "read", "README.md") == "allow"
        assert verdict(run, "read", coding.folder / "README.md") == "allow"
        assert verdict(run, "write", coding.folder / "README.md") == "ask plain"
    assert len(coding.records("decision")) == 2

    impostor = tmp_path / "impostor"
    impostor.mkdir()
    for name in (".git", "sayso.yaml"):
        (impostor / name).write_text((tmp_path / "second" / name).read_text())
    monkeypatch.chdir(impostor)
    run = Gate.open().start("dana", "assistant")
    assert run.check("shell.execute", {"command": "npm test"}).verdict == "ask"


def test_another_case_is_inside_only_where_the_file_system_says_so(coding, monkeypatch):
    shouted = coding.folder.with_name("PROJECT") / "README.md"
    assert verdict(coding.run(), "read", shouted) == "ask plain"
    monkeypatch.setattr(LocalMachine, "same_file", lambda _, a, b: a.lower() == b.lower())
    assert verdict(coding.run(), "read", shouted) == "allow"


def test_readable_and_scratch_folders(coding, tmp_path):
    coding.extend_policy(f"paths: {{read: [/srv/docs], scratch: [build, {tmp_path}]}}\n")
    (coding.folder / "build").mkdir()
    (coding.folder / "build/link").symlink_to("../src")
    expected = {
        ("read", "/srv/docs/a.md"): "allow",
        ("read", "/srv/docs/.env"): "ask plain",
        ("write", "/srv/docs/a.md"): "ask plain",
        ("delete", "build"): "allow",
        ("delete", "build/link/app.py"): "ask plain",
        ("delete", "src/build"): "ask plain",
        ("delete", tmp_path / "leftover"): "allow",
        ("delete", "src/app.py"): "ask plain",
    }
    run = coding.run()
    assert {case: verdict(run, *case) for case in expected} == expected


def test_a_scratch_folder_swapped_for_a_link_is_not_scratch(coding):
    coding.extend_policy("paths: {scratch: [build]}\n")
    (coding.folder / "build").symlink_to("src")
    assert verdict(coding.run(), "delete", "build/app.py") == "ask plain"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("cat vault/key.txt", "policy_denied"),
        ("cd src && head ../VAULT/key.txt", "policy_denied"),
        ("grep -rn key .", "policy_denied"),
        ("grep -rn key src", "allowed"),
        ("echo x > deep/down/poetry.lock", "policy_denied"),
        ("cat poetry.lock", "allowed"),
        ("timeout 5 /usr/bin/git -C . push origin feature", "policy_denied"),
        ("git log --grep push", "allowed"),
        ("echo '{}' | tee -a ../state/approval-rules.json", "policy_denied"),
        ("sed -i s/ask/auto/ sayso.yaml", "policy_denied"),
        ("mv sayso.yaml old.yaml", "policy_denied"),
        ("env -u CLAUDECODE python -m sayso mode auto", "policy_denied"),
        ("sayso exception check same-branch --target main", "allowed"),
    ],
)
def test_denials_reach_into_shell_commands(coding, command, reason):
    coding.write("vault/key.txt", "")
    coding.extend_policy(
        "deny:\n"
        "  - {paths: [vault/**]}\n"
        "  - {operations: [filesystem.write], paths: ['*.lock']}\n"
        "  - {commands: [git push*]}\n"
    )
    assert coding.run().check("shell.execute", {"command": command}).reason == reason


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("ls | wc -l", "allowed"),
        ("ls | sort", "policy_denied"),
        ("timeout 5 ls", "policy_denied"),
        ("$TOOL", "policy_denied"),
    ],
)
def test_a_whitelist_needs_every_program(coding, command, reason):
    coding.extend_policy("shell: {allow: [ls, wc]}\n")
    assert coding.run().check("shell.execute", {"command": command}).reason == reason


def test_any_operation_with_files_takes_its_risk_from_them(hr):
    decision = hr.run().check("move_file", {"source": "a", "destination": "b"})
    assert (decision.risk, decision.summary) == ("destructive", "delete a, write b")
    assert hr.run().check("move_file", {"source": "a"}).reason == "no_target"
    assert (
        hr.run().check("move_file", {"source": "a", "destination": "sayso.yaml"}).verdict == "deny"
    )


@pytest.mark.parametrize(
    ("url", "verdict"),
    [
        ("https://docs.example.com/a?b", "allow"),
        ("HTTPS://Docs.Example.com:443", "allow"),
        ("http://docs.example.com/", "ask"),
        ("https://docs.example.com.evil.example/", "ask"),
        ("https://docs.example.com:8443/", "ask"),
        ("https://docs.example.com@evil.example/", "deny"),
        ("https://docs.example.com\\.evil.example/", "deny"),
        ("file:///etc/passwd", "deny"),
    ],
)
def test_a_fetch_is_remembered_by_origin(coding, url, verdict):
    coding.remember("https://docs.example.com", operation="web.fetch")
    assert coding.run().check("web.fetch", {"url": url}).verdict == verdict
