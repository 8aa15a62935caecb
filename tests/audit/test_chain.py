"""`sayso audit verify` names the first record that is wrong, in the store or in an export."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from sayso.audit import chain
from sayso.base.clock import timestamp

H1 = {"employeeId": 100, "period": "2026-H1"}


@pytest.fixture
def recorded(hr):
    """Six records or more; the last five are decisions."""
    run = hr.run()
    for employee in (100, 200, 100, 200, 100):
        run.authorize("evaluation.read", H1 | {"employeeId": employee})
    return hr


def tamper(workspace, *statements):
    (path,) = (each for each in workspace.home.iterdir() if each.suffix in (".db", ".sqlite3"))
    with closing(sqlite3.connect(path)) as database, database:
        for statement in statements:
            assert database.execute(statement).rowcount


def verified(workspace, *arguments):
    done = workspace.sayso("audit", "verify", "--json", *arguments)
    found = json.loads(done.stdout)
    assert done.returncode == (0 if found["ok"] else 1)
    return found["problem"]


IN_THE_STORE = {
    "record 4 was edited": ["UPDATE records SET body = replace(body, 'deny', 'allow') WHERE seq>3"],
    "record 5 was edited": ["UPDATE records SET user_name = 'joon' WHERE seq = 5"],
    "record 3 was dropped": ["DELETE FROM records WHERE seq = 3"],
    "record 1 was dropped": ["DELETE FROM records WHERE seq < 3"],
    "record 3 ": [
        "UPDATE records SET seq = 99 WHERE seq = 3",
        "UPDATE records SET seq = 3 WHERE seq = 4",
        "UPDATE records SET seq = 4 WHERE seq = 99",
    ],
}


@pytest.mark.parametrize("problem", IN_THE_STORE)
def test_in_the_store(recorded, problem):
    tamper(recorded, *IN_THE_STORE[problem])
    assert verified(recorded).startswith(problem)


def rehashed(line, **changes):
    fields = {key: value for key, value in json.loads(line).items() if key != "hash"} | changes
    return json.dumps(fields | {"hash": chain.digest(chain.canonical(fields))})


IN_AN_EXPORT = {
    "": lambda lines: ["\ufeff" + lines[0], "", *(f"{line}\r" for line in lines[1:])],
    "record 3 was edited": lambda lines: [*lines[:2], lines[2].replace("dana", "x"), *lines[3:]],
    "record 2 was edited": lambda lines: [lines[0], rehashed(lines[1], user="x"), *lines[2:]],
    "record 4 was edited": lambda lines: [*lines[:3], "{not json", *lines[4:]],
    "record 3 was dropped": lambda lines: lines[:2] + lines[3:],
    "record 3 is out of order": lambda lines: [*lines[:2], lines[3], lines[2], *lines[4:]],
    "record 2 is out of order or repeated": lambda lines: lines[:2] + lines[1:],
}


@pytest.mark.parametrize("problem", IN_AN_EXPORT)
def test_in_an_export(recorded, problem):
    lines = recorded.sayso("audit", "export").stdout.splitlines()
    recorded.write("audit.jsonl", "\n".join(IN_AN_EXPORT[problem](lines)))
    found = verified(recorded, "audit.jsonl")
    assert found.startswith(problem) and bool(found) == bool(problem)


def test_only_a_checkpoint_catches_a_tail_that_was_cut_off_or_written_anew(recorded):
    recorded.write("kept", recorded.sayso("audit", "checkpoint").stdout)
    assert verified(recorded, "--checkpoint", "kept") == ""
    tamper(recorded, "DELETE FROM records WHERE seq > 4")
    assert verified(recorded) == ""
    assert "record 5 was cut off" in verified(recorded, "--checkpoint", "kept")
    run = recorded.run()
    for _ in range(5):
        run.authorize("evaluation.read", H1)
    assert "rewritten" in verified(recorded, "--checkpoint", "kept")


def test_pruning_leaves_a_chain_that_verifies(recorded):
    time.sleep(0.01)
    before, count = timestamp(time.time()), len(recorded.records())
    time.sleep(0.01)
    recorded.run().authorize("evaluation.read", H1)
    checkpoint = recorded.json("audit", "checkpoint")["checkpoint"]
    assert recorded.sayso("audit", "prune", "--before", before).returncode == 1
    assert recorded.as_person("audit", "prune", "--before", "2999-01-01")[0] == 2
    assert f"Removed {count} " in recorded.as_person("audit", "prune", "--before", before)[1]
    assert [r["event"] for r in recorded.records()] == ["run_started", "decision", "audit_pruned"]
    assert verified(recorded, "--checkpoint", checkpoint) == ""

    tamper(recorded, f"DELETE FROM records WHERE seq = {count + 1}")
    assert "dropped" in verified(recorded)
    status, shown = recorded.as_person("audit", "prune", "--before", "1s")
    assert (status, "nothing was pruned" in shown) == (1, True)


def test_every_checkpoint_in_a_file_counts(recorded):
    early = recorded.sayso("audit", "checkpoint").stdout
    recorded.run()
    late = recorded.sayso("audit", "checkpoint").stdout
    recorded.write("kept", early + late)
    recorded.write("false", f"sayso-checkpoint-1:2:{'0' * 64}\n{late}")
    assert "rewritten" in verified(recorded, "--checkpoint", "false")
    tamper(recorded, f"DELETE FROM records WHERE seq = {late.split(':')[1]}")
    assert "cut off" in verified(recorded, "--checkpoint", "kept")


def test_a_file_that_is_no_export_is_neither_intact_nor_tampered_with(recorded):
    export = recorded.sayso("audit", "export").stdout
    for content in (b"", export.encode("utf-16"), json.dumps(recorded.records()).encode()):
        (recorded.folder / "audit.jsonl").write_bytes(content)
        assert recorded.sayso("audit", "verify", "audit.jsonl").returncode == 2


def test_a_filter_does_not_seem_to_narrow_a_pruning(recorded):
    count = len(recorded.records())
    assert recorded.as_person("audit", "--user", "joon", "prune", "--before", "0.001s")[0] == 2
    assert len(recorded.records()) == count
