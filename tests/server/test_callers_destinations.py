"""A server judges destinations by the caller's settings, which it learns without their secrets."""

from tests.server.conftest import TEAM_POLICY
from tests.workspace import shell

COMMANDS = {
    "git push origin a": ["github.com/acme/shop"],
    "gh pr view 3": ["github.com/acme/shop"],
    "git push https://stranger.example/x a": ["stranger.example/x"],
    "npx prisma db push": ["db.example"],
}


def test_the_server_finds_the_callers_destinations(server, coding, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    coding.write("sayso.yaml", TEAM_POLICY)
    coding.write(".env", "DATABASE_URL=postgres://app:hunter2@db.example/app\n")
    coding.git("remote", "add", "origin", "https://mina:hunter2@github.com/acme/shop.git")
    local, remote = coding.run("mina", "claude"), server.gate().start("mina", "claude")
    for command, destinations in COMMANDS.items():
        expected, got = local.check(*shell(command)), remote.check(*shell(command))
        assert got.destinations == destinations, got.checks
        assert (got.verdict, got.questions) == (expected.verdict, expected.questions)
        assert "hunter2" not in repr(got)
