"""Hooks that point at a server."""

from tests.hooks.support import Installed, decisions, open_request
from tests.server.serving import serving


def test_the_server_decides_and_records_and_without_it_nothing_runs(coding, tmp_path):
    laptop = tmp_path / "laptop"
    with serving(coding) as server:
        host = Installed("claude", coding, server.url)
        host.env = {"SAYSO_HOME": str(laptop), "SAYSO_RESIDENT": "off"}
        assert host.shell("ls").verdict == "deny"
        host.env["SAYSO_KEY"] = server.key()
        assert host.shell("cat README.md", agent_id="sub").verdict == "allow"
        assert host.then().output == {}
        assert coding.records("result") and "parent" in coding.records("run_started")[-1]
        assert host.shell("touch a").verdict == "deny"  # no dialog answers for a server
        coding.approve(open_request(coding))
        assert host.shell("touch a").verdict == "allow"

        run = server.gate().start("dana", "worker")
        host.env |= {"SAYSO_KEY": "", "SAYSO_RUN": run.token}
        assert host.shell("ls", agent_id="sub").verdict == "allow"
        assert decisions(coding)[-1]["user"] == "dana"
        assert host.tool("AskUserQuestion", {}).output == {}
        assert not host.shell("touch b", permission_mode="bypassPermissions").runs
    assert host.shell("ls").verdict == "deny"
    assert not (laptop / "sayso.db").exists()


def test_installing_for_a_server_points_to_its_inbox(coding):
    said = coding.sayso("install", "claude", "--server", "https://sayso.example").stdout
    assert "the server's inbox" in said and "sayso inbox" not in said
