"""`sayso install`, `uninstall` and `doctor`, on settings as people save them."""

import json
from pathlib import Path

import pytest

from sayso.base.errors import InputError
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.allow_rules import host_rules
from sayso.hosts.hooks.doctor import examine
from sayso.hosts.hooks.hosts import HOSTS
from sayso.hosts.hooks.json_text import without_comments
from sayso.hosts.hooks.obstacles import codex_hash
from tests.hooks.support import InProcess, Installed
from tests.workspace import finish

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo // /* ]}"}]}
FULL = {"név": "é", "hooks": {"SessionStart": [THEIRS], "Stop": [THEIRS]}, "n": 1.50}
SAVED = {
    "two spaces": json.dumps(FULL, indent=2, ensure_ascii=False) + "\n",
    "tabs and CRLF": json.dumps(FULL, indent="\t").replace("\n", "\r\n"),
    "one line": json.dumps(FULL),
    "no hooks": '{\n    "model": "x"\n}\n',
    "comments": '// top\n{\n  /* a */ "a": "http://b" // "hooks": {\n}\n',
    "comments in hooks": '{"hooks": {\n  "SessionStart": [\n    {} // mine\n  ] // too\n}}',
    "only a comment inside": "{\n  // nothing yet\n}\n",
}


def save(name, text):
    file = Path(settings.settings_file(HOSTS[name]))
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def problems(workspace):
    return [each.text for each in examine(str(workspace.folder), None, None) if not each.ok]


@pytest.mark.parametrize("style", SAVED)
def test_install_keeps_everything_and_uninstall_undoes_it(style):
    host, file = HOSTS["gemini"], save("gemini", SAVED[style])
    assert settings.install(host, None)
    once = file.read_bytes()
    assert not settings.install(host, None) and file.read_bytes() == once
    hooks = json.loads(without_comments(once.decode()))["hooks"]
    assert all("client.py" in hooks[event][-1]["hooks"][0]["command"] for event in host.events)
    assert (once.count(b"\r\n") == once.count(b"\n")) == (style == "tabs and CRLF")
    assert settings.uninstall(host) and not settings.uninstall(host)
    assert file.read_bytes() == SAVED[style].encode()


@pytest.mark.parametrize("text", [b"", b" \n", b'\xef\xbb\xbf{"a": 1}', b'{"hooks": {}}'])
def test_an_empty_or_marked_file_is_like_a_clean_one(text):
    file = save("claude", text)
    settings.install(HOSTS["claude"], None)
    assert json.loads(file.read_text())["hooks"].keys() == HOSTS["claude"].events.keys()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"a": 1,}', "not valid JSON"),
        (b'{"a": 1} // why', "has comments"),
        (b'{"hooks": {}, "hooks": {}}', "appears twice"),
        (b"[]", "JSON object"),
        (b'{"hooks": {"PreToolUse": {}}}', "must be a list"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_the_host_could_not_read_is_left_alone(text, cause):
    file = save("claude", text)
    with pytest.raises(InputError, match=cause):
        settings.install(HOSTS["claude"], None)
    assert file.read_bytes() == text


def test_a_link_stays_a_link(tmp_path):
    file, real = save("claude", ""), tmp_path / "dotfiles.json"
    file.replace(real)
    file.symlink_to(real)
    settings.install(HOSTS["claude"], None)
    assert file.is_symlink() and "client.py" in real.read_text()


def test_an_older_hook_is_replaced_and_its_neighbour_kept():
    old = {"type": "command", "command": "/old/python /old/sayso/hosts/hooks/client.py claude"}
    group = {"matcher": "Bash", "hooks": [old, *THEIRS["hooks"]]}
    file = save("claude", json.dumps({"hooks": {"PreToolUse": [group]}}))
    settings.install(HOSTS["claude"], None)
    theirs, ours = json.loads(file.read_text())["hooks"]["PreToolUse"]
    assert theirs == THEIRS and "matcher" not in ours


@pytest.mark.parametrize(
    ("name", "event", "timeout", "switch"),
    [
        ("claude", "PreToolUse", 600, "block"),
        ("codex", "PreToolUse", 600, "block"),
        ("gemini", "BeforeTool", 600_000, None),
    ],
)
def test_each_host_gets_its_own_switch_and_unit(workspace, name, event, timeout, switch):
    file = Path(workspace.json("install", name)["file"])
    (handler,) = json.loads(file.read_text())["hooks"][event][0]["hooks"]
    assert (handler["timeout"], handler.get("onFailure")) == (timeout, switch)
    assert workspace.json("uninstall", name)["changed"] and not file.exists()


def test_a_person_may_import_the_host_s_allow_rules(trusted):
    allow = ["Bash(npm run test:*)", "Bash(rm *)", "Bash", "WebFetch(domain:example.com)"]
    save("claude", json.dumps({"permissions": {"allow": allow}}))
    assert trusted.json("install", "claude")["imported"] == 0
    terminal = trusted.terminal("install", "claude")
    terminal.expect_exact("[y/N]")
    assert "left out  Bash(rm *): its risk is destructive" in terminal.before
    terminal.sendline("y")
    assert finish(terminal)[0] == 0
    claude = InProcess("claude", trusted)
    assert claude.shell("npm run test -- --watch").verdict == "allow"
    assert claude.tool("WebFetch", {"url": "https://example.com/a"}).verdict == "allow"
    assert not InProcess("codex", trusted).shell("npm run test").runs
    assert trusted.json("install", "claude")["usable"] == []


def test_a_rule_for_a_whole_program_is_offered_as_its_subcommands(trusted):
    allow = ["Bash(npm:*)", "Bash(gh:*)", "Bash(frobnicate:*)"]
    save("claude", json.dumps({"permissions": {"allow": allow}}))
    found = host_rules(HOSTS["claude"], trusted.project())
    usable = {rule.match for rule in found if not rule.problem}
    assert {"npm test *", "npm run *", "gh pr create *"} <= usable
    assert not {"npm *", "npm publish *", "gh pr merge *"} & usable
    problems = [rule.problem for rule in found if rule.problem]
    assert ["subcommands are usable" in each for each in problems] == [True, True, False]


CLAUDE = ["Bash(make)", "Edit(/notes.md)", "WebSearch", "Edit(/docs/**)", "Bash(git * main)"]
CLAUDE += ["Bash(make && make test)", "Bash(git push --force:*)", "Bash(sayso mode:*)"]
CLAUDE += ["mcp__a__b", 7]
CODEX = """
prefix_rule(pattern=["npm", ["test", "ci"]])
prefix_rule(["cargo"], decision="allow")
prefix_rule(pattern=["cargo", "publish"], decision="prompt")
prefix_rule(pattern=[tool, "x"])
"""
GEMINI = """
[[rule]]
toolName = "run_shell_command"
commandPrefix = ["npm test", "frobnicate"]
decision = "allow"
[[rule]]
commandPrefix = "make"
modes = ["yolo"]
decision = "allow"
[[rule]]
commandPrefix = "cargo test"
decision = "deny"
"""


@pytest.mark.parametrize(
    ("name", "file", "text", "usable", "left_out"),
    [
        ("claude", "settings.local.json", {"permissions": {"allow": CLAUDE}}, "make|notes.md|*", 6),
        ("codex", "rules/default.rules", CODEX, "npm test *|npm ci *", 2),
        ("codex", "rules/default.rules", "prefix_rule(", "", 1),
        ("gemini", "policies/mine.toml", GEMINI, "npm test *", 2),
        (
            "gemini",
            "settings.json",
            {"tools": {"allowed": ["run_shell_command(make)"]}},
            "make *",
            0,
        ),
    ],
)
def test_each_host_s_rule_files(trusted, name, file, text, usable, left_out):
    trusted.write(f".{name}/{file}", text if isinstance(text, str) else json.dumps(text))
    found = host_rules(HOSTS[name], trusted.project())
    matches = [r.match.removeprefix(f"{trusted.folder}/") for r in found if not r.problem]
    assert ("|".join(matches), len(found) - len(matches)) == (usable, left_out)


def test_doctor_runs_the_hook_and_reports_what_weakens_it(trusted):
    assert "none is installed" in problems(trusted)[0]
    claude, gemini = Installed("claude", trusted), Installed("gemini", trusted)
    gemini.file.with_name("trustedFolders.json").write_text('{"/": "TRUST_FOLDER"}')
    assert trusted.sayso("doctor").returncode == 0
    trusted.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    trusted.write(".gemini/settings.json", '{"hooksConfig": {"disabled": ["sayso"]}}')
    trusted.extend_policy("# changed\n")
    trusted.home.chmod(0o755)
    claude.file.chmod(0o666)
    gemini.file.write_text(gemini.file.read_text().replace('"command": "', '"command": "echo hi;'))
    checked = trusted.sayso("doctor")
    assert checked.returncode == 1
    for words in (
        *("disableAllHooks", "hooksConfig.disabled", "has changed", "chmod go-rwx", "chmod go-w"),
        *("was edited", "prints more than its answer"),
    ):
        assert words in checked.stdout


def test_doctor_knows_whether_codex_trusts_the_hooks(trusted):
    file = Installed("codex", trusted).file
    assert "until you trust them" in problems(trusted)[0]
    names = ("session_start", "user_prompt_submit", "pre_tool_use", "permission_request")
    saved = json.loads(file.read_text())["hooks"]
    hooks = zip((*names, "post_tool_use", "session_end"), saved.values(), strict=True)
    file.with_name("config.toml").write_text(
        "".join(
            f'[hooks.state."{file}:{name}:0:0"]\n'
            f'trusted_hash = "{codex_hash(name, groups[0]["hooks"][0])}"\n'
            for name, groups in hooks
        )
    )
    assert problems(trusted) == []
    file.write_text(file.read_text().replace("600", "601"))
    assert "until you trust them" in problems(trusted)[0]


def test_the_hash_is_the_one_that_codex_reported_for_this_hook():
    command = "python -I -S client.py codex 570 || exit 2"
    handler = {"type": "command", "command": command, "timeout": 600, "onFailure": "block"}
    reported = "sha256:cd5dee30fc5f61d8339c142e250768af428ac4a02c085851ac84751d0f71e3ce"
    assert codex_hash("pre_tool_use", handler) == reported
