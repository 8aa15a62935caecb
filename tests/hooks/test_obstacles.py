"""What `sayso doctor` knows of the settings and versions with which a host skips its hooks."""

import json
import os

import pytest

from sayso.hosts.hooks import obstacles, setting_files
from sayso.hosts.hooks.doctor import examine
from sayso.hosts.hooks.hosts import HOSTS
from tests.hooks.support import Installed

MANAGED, LOCK = "claude/managed-settings", "strictPluginOnlyCustomization"


@pytest.fixture
def found(coding, tmp_path, monkeypatch):
    monkeypatch.setattr(setting_files, "CLAUDE_SYSTEM_FOLDER", f"{tmp_path}/claude")
    monkeypatch.setattr(setting_files, "GEMINI_SYSTEM_FOLDER", f"{tmp_path}/gemini")
    monkeypatch.setattr(obstacles, "CODEX_SYSTEM_FOLDER", f"{tmp_path}/codex")

    def with_files(name, files):
        for file, saved in files.items():
            coding.write(f"../{file}", saved if isinstance(saved, str) else json.dumps(saved))
        return "\n".join(obstacles.obstacles(HOSTS[name], str(coding.folder / "src")))

    return with_files


@pytest.mark.parametrize(
    ("name", "file", "saved", "switch"),
    [
        ("claude", f"{MANAGED}.d/10.json", {"disableAllHooks": True}, "disableAllHooks"),
        ("claude", f"{MANAGED}.json", {LOCK: True}, LOCK),
        ("claude", f"{MANAGED}.d/a.json", {LOCK: ["mcp", "hooks"]}, LOCK),
        ("claude", f"{MANAGED}.json", {LOCK: ["mcp"]}, None),
        ("claude", "home/.claude/remote-settings.json", {"allowManagedHooksOnly": True}, "Only"),
        ("claude", "project/.claude/settings.json", {"env": {"CLAUDE_CODE_SIMPLE": "1"}}, "SIMPLE"),
        ("codex", "codex/requirements.toml", "allow_managed_hooks_only = true", "hooks_only"),
        ("codex", "codex/requirements.toml", "allow_managed_hooks_only = false", None),
        ("codex", "codex/config.toml", "features.hooks = false", "features.hooks"),
        ("gemini", "gemini/settings.json", {"hooksConfig": {"enabled": False}}, "hooksConfig"),
    ],
)
def test_switches(found, name, file, saved, switch):
    said = found(name, {file: saved})
    assert f"{switch}" in said and file in said if switch else said == ""


@pytest.mark.parametrize(
    ("entries", "trusted"),
    [
        ({}, False),
        ({"project": "TRUST_FOLDER"}, True),
        ({"proj": "TRUST_FOLDER"}, False),
        ({"other": "TRUST_PARENT"}, True),
        ({"": "TRUST_FOLDER", "project": "DO_NOT_TRUST"}, False),
        ({"project/src": "TRUST_FOLDER", "project": "DO_NOT_TRUST"}, True),
    ],
)
def test_gemini_s_trusted_folders(found, tmp_path, entries, trusted):
    saved = json.dumps({str(tmp_path / name): level for name, level in entries.items()})
    said = found("gemini", {"home/.gemini/trustedFolders.json": f"// mine\n{saved}"})
    assert ("does not trust" not in said) == trusted


def test_only_the_user_s_own_settings_turn_gemini_s_folder_trust_off(found, monkeypatch):
    off = {"security": {"folderTrust": {"enabled": False}}}
    assert "does not trust" in found("gemini", {"project/src/.gemini/settings.json": off})
    assert found("gemini", {"home/.gemini/settings.json": off}) == ""
    monkeypatch.setenv("GEMINI_RESTRICTED_MODE", "true")
    assert "GEMINI_RESTRICTED_MODE" in found("gemini", {})


@pytest.mark.parametrize(
    ("name", "printed", "ok", "said"),
    [
        ("claude", "2.1.90 (Claude Code)", False, "timed out"),
        ("claude", "2.1.300 (Claude Code)", True, "older than"),
        ("claude", "10.0.0 (Claude Code)", True, "as it should"),
        ("codex", "codex-cli 0.153.2", False, "in which folder"),
    ],
)
def test_versions(trusted, monkeypatch, name, printed, ok, said):
    trusted.write(f"../bin/{name}", f"#!/bin/sh\necho '{printed}'\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{trusted.folder.parent}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("SAYSO_RESIDENT", "off")
    Installed(name, trusted)
    findings = examine(str(trusted.folder), None, None)
    assert [each.ok for each in findings if said in each.text] == [ok]
