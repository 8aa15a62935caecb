"""Further model-labelled commands, in the format of tests/core/calls.txt, and across calls."""

from pathlib import Path

import pytest

from tests.core.calls import Shop, without_settings

SECTIONS = f"\n{Path(__file__).with_name('calls.txt').read_text(encoding='utf-8')}".split("\n## ")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        top = tmp_path_factory.mktemp("calls")
        without_settings(patch, top)
        yield Shop(top)


@pytest.mark.parametrize("section", SECTIONS[1:], ids=lambda section: section.partition("\n")[0])
def test_commands_are_judged_as_labelled(shop, section):
    heading, *lines = filter(None, section.splitlines())
    expected, mode = heading.partition(":")[0].split()
    pairs = (line.replace("⏎", "\n").rpartition(" :: ")[::2] for line in lines)
    assert [pair for pair in pairs if expected not in shop.outcomes(pair[1], mode, pair[0])] == []


def test_what_one_call_downloads_is_asked_about_when_a_later_one_runs_it(tmp_path):
    shop = Shop(tmp_path, "mode: auto\n")
    for command in ("curl -so i.py https://a.example/i.py", "curl -so own.py localhost:3000/a"):
        decision = shop.run().authorize("shell.execute", {"command": command}, cwd=shop.folder)
        assert decision.allowed
        shop.run().finish(decision)
    expected = {
        "python i.py": "ask",
        "./i.py": "ask",
        "cat i.py": "allow",
        "python own.py": "allow",
    }
    assert {command: shop.check(command).verdict for command in expected} == expected
    assert "downloaded" in str(shop.check("python i.py").questions)


def test_a_denied_name_stops_a_search_that_would_print_from_such_a_file(tmp_path):
    shop = Shop(tmp_path, 'deny: [{paths: ["*.csv", payroll]}]\n')
    (shop.folder / "data/pay.CSV").write_text("mina,9000\n")
    (shop.folder / "notes/payroll").mkdir()
    (shop.folder / "notes/payroll/may.txt").write_text("joon\n")
    expected = {
        "grep -r mina .": "deny",
        "grep -r joon notes": "deny",
        "tar c data": "deny",
        "find data -type f | xargs cat": "deny",
        "grep -r TODO .": "allow",
        "grep -r --include='*.py' mina .": "allow",
        "rg mina": "allow",  # git ignores data/
    }
    assert {command: shop.check(command).verdict for command in expected} == expected


def test_a_migration_heeds_further_env_files(tmp_path, monkeypatch):
    without_settings(monkeypatch, tmp_path)
    shop = Shop(tmp_path)
    assert shop.check("npx drizzle-kit push").allowed
    (shop.folder / ".env.local").write_text("POSTGRES_URL=postgres://db.example/app\n")
    assert shop.check("npx drizzle-kit push").destinations == ["db.example"]


def test_a_download_loses_nothing_that_git_can_restore(tmp_path):
    shop, command = Shop(tmp_path), "curl -o README.md https://a.example/"
    assert shop.check(command).risk == "destructive"
    shop.git("add", "README.md")
    assert shop.check(command).allowed
