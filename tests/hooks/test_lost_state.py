"""P10: a store that is lost under a running host loosens nothing, and the person is told."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.hooks.support import InProcess, Installed


def delete_folder(home):
    shutil.rmtree(home)


def truncate_database(home):
    for file in home.glob("sayso.db*"):
        file.write_bytes(b"")


def delete_rows(home):
    with closing(sqlite3.connect(home / "sayso.db")) as database, database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            database.execute(f"DELETE FROM {table}")


@pytest.fixture
def read_only(trusted):
    """The mode is only in the store, so a new store would let an edit through."""
    assert trusted.as_person("mode", "read-only")[0] == 0
    return trusted


def edit(host):
    return host.shell("touch a", permission_mode="acceptEdits")


@pytest.mark.parametrize("resident", ["on", "off"])
@pytest.mark.parametrize("accident", [delete_folder, truncate_database, delete_rows])
def test_p10_a_session_whose_store_is_lost_runs_nothing(read_only, accident, resident):
    host = Installed("claude", read_only)
    host.env["SAYSO_RESIDENT"] = resident
    host.start()
    if resident == "on":
        host.resident()
    assert host.shell("ls").runs
    accident(read_only.home)
    for refused in (edit(host), host.shell("ls")):
        assert refused.verdict == "deny" and "Tell the user" in refused.reason
    assert str(read_only.home) in host.event("UserPromptSubmit", prompt="go on").notice
    assert (read_only.home / "sayso.db").exists() == (accident is not delete_folder)


def test_p10_only_a_new_start_begins_afresh_and_it_says_so_once(read_only):
    def session(name):
        host = InProcess("claude", read_only)
        host.session = name
        return host

    session("old").start()
    delete_folder(read_only.home)
    assert "was lost" in read_only.sayso("doctor").stdout
    assert "was lost" in session("new").start().notice
    assert edit(session("new")).runs
    assert "was lost" not in session("newer").start().notice
    assert "restart Claude Code" in edit(session("old")).reason


def test_a_restored_state_folder_serves_the_session_again(read_only, tmp_path):
    host = Installed("claude", read_only)
    host.env["SAYSO_RESIDENT"] = "off"
    host.start()
    read_only.home.rename(tmp_path / "backup")
    assert not host.shell("ls").runs
    shutil.copytree(tmp_path / "backup", read_only.home, dirs_exist_ok=True)
    assert (host.shell("ls").runs, edit(host).runs) == (True, False)
