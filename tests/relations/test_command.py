"""`sayso relations`, as a person or a nightly job runs it."""

import json

import pytest

from sayso.gate.admin.relationships import store_rows
from tests.relations.support import row
from tests.server.serving import serving
from tests.workspace import HR_RELATIONSHIPS

READ_200 = ("evaluation.read", {"employeeId": 200, "period": "2026-H1"})


def accounts(numbers):
    return [f"user:u{n} account employee:{n}" for n in numbers]


def sheet(workspace, rows):
    lines = ["user relation object", *rows]
    return workspace.write("org.csv", "\n".join(lines).replace(" ", ",")).name


def stored(workspace, source=None):
    project = workspace.project()
    return {str(row) for row, _ in project.store.relationships.find(project.name, source=source)}


def test_an_import_shows_progress_and_is_recorded(hr):
    done = hr.sayso("relations", "import", sheet(hr, accounts(range(1500)) * 2))
    assert done.stdout == "Imported org.csv: 1,500 added, 0 removed, 0 unchanged.\n"
    assert "Writing: 1,500 of 1,500 rows" in done.stderr
    assert stored(hr, "import") == set(accounts(range(1500)))
    assert hr.records("relations_changed")[-1]["added"] == 1500


def test_a_terminal_gets_a_progress_bar(hr):
    code, shown = hr.as_person("relations", "import", sheet(hr, accounts(range(1500))))
    assert code == 0
    assert "100%" in shown


def test_one_bad_row_imports_nothing(hr):
    done = hr.sayso("relations", "import", sheet(hr, [*accounts(range(9)), "user:x haed org:a"]))
    assert done.returncode == 2
    assert "org.csv:11: the type `org` has no relation `haed`" in done.stderr
    assert stored(hr) == set(HR_RELATIONSHIPS)


def test_an_import_that_is_interrupted_changes_nothing(hr):
    def interrupted(rows, doing):
        yield from rows
        if doing == "Writing":
            raise KeyboardInterrupt

    rows = [*map(row, [*HR_RELATIONSHIPS[1:], *accounts(range(5))])]
    with pytest.raises(KeyboardInterrupt):
        store_rows(hr.project(), rows, "manual", "test", replace=True, progress=interrupted)
    assert stored(hr) == set(HR_RELATIONSHIPS)


def test_a_sync_replaces_only_its_own_rows(hr):
    sync = ("relations", "import", "org.csv", "--replace", "--source", "workday")
    sheet(hr, [*accounts(range(10)), HR_RELATIONSHIPS[0]])
    hr.sayso(*sync)
    sheet(hr, accounts(range(1, 11)))

    preview = hr.sayso(*sync, "--dry-run").stdout.splitlines()
    assert preview == [
        "+ user:u10 account employee:10",
        "- user:u0 account employee:0",
        "- user:dana head org:eng",
        "A dry run, so nothing changed: 1 added, 2 removed, 9 unchanged.",
    ]
    assert "user:u0 account employee:0" in stored(hr)

    assert hr.json(*sync) == {"added": 1, "removed": 2, "unchanged": 9, "source": "workday"}
    assert stored(hr) == {*HR_RELATIONSHIPS, *accounts(range(1, 11))}


@pytest.mark.parametrize(("before", "after"), [(100, 79), (3, 0), (12, 2)])
def test_a_sync_stops_at_a_large_removal(hr, before, after):
    hr.sayso("relations", "import", sheet(hr, accounts(range(before))))
    sync = ("relations", "import", sheet(hr, accounts(range(after))), "--replace")
    stopped = hr.sayso(*sync)
    assert stopped.returncode == 1
    assert f"would remove {before - after} of the {before} rows" in stopped.stderr
    assert len(stored(hr, "import")) == before
    assert hr.json(*sync, "--force")["removed"] == before - after
    assert len(stored(hr, "import")) == after


def test_adding_and_removing_bind_the_next_call_of_another_process(hr):
    run, link = hr.run(), ("user:dana", "head", "org:sales")
    assert run.check(*READ_200).reason == "not_related"
    assert hr.sayso("relations", "add", *link).stdout == "Added: user:dana head org:sales\n"
    assert run.check(*READ_200).verdict == "allow"
    hr.sayso("relations", "import", sheet(hr, [" ".join(link)]))

    assert "next import from `import`" in hr.sayso("relations", "remove", *link).stdout
    assert run.check(*READ_200).reason == "not_related"
    assert hr.sayso("relations", "remove", *link).returncode == 1


def test_a_condition_survives_listing_and_importing(hr):
    hr.edit_policy("head: [user]", "head: [user, user with below]")
    hr.edit_policy("roles:\n", "  condition below(n: int, top: int) { n < top }\nroles:\n")
    add = ("relations", "add", "user:dana", "head", "org:sales", "--condition", "below")
    assert "not a valid int" in hr.sayso(*add, "--context", '{"top": "x"}').stderr
    hr.sayso(*add, "--context", '{"top": 3}')
    gate = hr.gate()
    reasons = [gate.start("dana", "assistant", context={"n": n}).check(*READ_200) for n in (2, 3)]
    assert [each.reason for each in reasons] == ["allowed", "not_related"]

    listed = hr.json("relations", "list", "--object", "org:sales")
    assert [(each["condition"], each["context"]) for each in listed] == [("below", {"top": 3})]
    hr.write("rows.json", json.dumps(listed))
    assert hr.json("relations", "import", "rows.json", "--source", "manual")["unchanged"] == 1


def test_a_source_needs_a_name(hr):
    done = hr.sayso("relations", "import", sheet(hr, accounts([1])), "--source", "")
    assert (done.returncode, stored(hr)) == (2, set(HR_RELATIONSHIPS))


@pytest.mark.parametrize("user", ["user:dana", "dana"])
def test_listing(hr, user):
    lines = hr.sayso("relations", "list", "--user", user).stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [["user:dana", "head", "org:eng", "manual"]]


def test_changing_a_servers_relationships(hr, tmp_path):
    with serving(hr) as server:
        env = {"SAYSO_SERVER": server.address, "SAYSO_KEY": server.key()}
        env["SAYSO_HOME"] = str(tmp_path / "another machine")

        def relations(*arguments):
            return hr.sayso("relations", *arguments, env=env)

        relations("add", "user:a", "head", "org:b")
        relations("remove", *HR_RELATIONSHIPS[0].split())
        assert "3 added" in relations("import", sheet(hr, accounts(range(3)))).stdout
        sheet(hr, ["", "user:x haed org:a"])
        assert "org.csv:3: the type `org` has no" in relations("import", "org.csv").stderr
        sync = ("import", sheet(hr, accounts([7])), "--replace")
        assert "1 added, 3 removed" in relations(*sync, "--dry-run").stdout
        assert relations(*sync).returncode == 1
        assert relations("import", "org.csv", "--dry-run").returncode == 2
    assert stored(hr) == {*HR_RELATIONSHIPS[1:], "user:a head org:b", *accounts(range(3))}


def test_rows_that_an_edited_model_ignores_are_pointed_out(hr):
    assert hr.sayso("relations", "list").stderr == ""
    hr.edit_policy("define account: [user]", "define account: [org#head]")
    for command in (("relations", "list"), ("replay",)):
        assert "2 of the stored `account` rows of `employee`" in hr.sayso(*command).stderr
    hr.extend_policy("broken")
    assert len(hr.json("relations", "list")) == len(HR_RELATIONSHIPS)
