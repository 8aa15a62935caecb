"""What `write()` promises, on each database."""

import os
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from sayso.audit import chain
from sayso.base.errors import StoreError
from sayso.base.terms import Mode
from sayso.store.store import Store
from tests.store.support import change, count

MODES = "SELECT mode FROM projects"


def note(store, **fields):
    return store.records.append("p", "note", 1.0, fields)


def test_a_failed_write_leaves_nothing_not_even_in_a_cache(store):
    note(store)
    undone = []
    with pytest.raises(ZeroDivisionError), store.write() as transaction:
        transaction.undo.append(lambda: undone.append(True))
        store.projects.set_mode("p", Mode.AUTO)
        assert store.projects.state("p")[2] == "auto"
        note(store)
        raise ZeroDivisionError
    with store.write():
        assert store.projects.state("p")[2] is None
        assert note(store).startswith("2-")
    assert undone == [True]


def test_undo_is_forgotten_once_the_write_commits(store):
    undone = []
    with store.write() as transaction:
        transaction.undo.append(lambda: undone.append(True))
    with pytest.raises(ZeroDivisionError), store.write():
        raise ZeroDivisionError
    assert undone == []


def nested_failure(store):
    with store.write():
        raise StoreError("halfway")


@pytest.mark.parametrize("fail", [nested_failure, lambda store: count(store, "no_such_table")])
def test_a_swallowed_failure_still_fails_the_whole_write(store, fail):
    with pytest.raises(StoreError, match="earlier part"), store.write():
        note(store)
        with suppress(StoreError):
            fail(store)
    assert count(store, "records") == 0
    assert note(store).startswith("1-")


def test_nothing_changes_outside_a_write(store):
    note(store)
    with pytest.raises(StoreError, match="only inside"):
        store.database.run("DELETE FROM records")
    assert count(store, "records") == 1


def test_a_write_sees_itself_and_other_threads_see_only_what_is_committed(store):
    with ThreadPoolExecutor(1) as pool, store.write():
        note(store)
        store.projects.set_mode("p", Mode.AUTO)
        assert (count(store, "records"), store.projects.state("p")[2]) == (1, "auto")
        assert pool.submit(count, store, "records").result() == 0
        assert pool.submit(store.projects.state, "p").result()[2] is None


def test_each_write_sees_what_another_connection_wrote_since(store):
    with closing(Store.open()) as other:
        for turn, mode in enumerate([Mode.AUTO, Mode.ASK, None]):
            with other.write():
                other.projects.set_mode("p", mode)
                other.documents.put("p", "text", str(turn))
                note(other)
            with store.write():
                assert store.projects.state("p")[2] == mode
                assert store.documents.stamp("p", "text") == other.documents.stamp("p", "text")
                note(store)
    assert chain.verify(store.records.links("p")).records == 6


def test_threads_take_turns(store):
    change(store, "INSERT INTO rule_uses VALUES ('r', 0, 0)")

    def add_one(_):
        with store.write():
            uses = store.activity.rule_uses()["r"][0]
            note(store)
            change(store, "UPDATE rule_uses SET uses = ?", uses + 1)
        return store.records.head("p").seq > uses

    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(add_one, range(120)))
    assert store.activity.rule_uses()["r"][0] == 120
    assert chain.verify(store.records.links("p")).records == 120


def test_first_use_by_many_at_once_makes_one_schema_and_one_key(engine):
    together = threading.Barrier(6)

    def key(_):
        with closing(Store.open()) as store:
            together.wait()
            assert store.records.head("p").seq == 0
            return store.key

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(key, range(6)))) == 1


def test_it_can_be_used_again_after_closing(store):
    note(store)
    store.close()
    assert note(store).startswith("2-")


@pytest.mark.parametrize(("version", "words"), [("99", "a newer Sayso"), ("x", "damaged")])
def test_an_unknown_version_is_neither_read_nor_written(store, version, words):
    change(store, "UPDATE meta SET value = ? WHERE name = 'version'", version)
    store.close()
    for use in (note, lambda store: store.records.head("p")):
        with pytest.raises(StoreError, match=words):
            use(store)


def test_a_short_read_sees_another_writer_and_does_not_hide_it_from_the_next_write(store):
    with store.write("p"):
        store.projects.set_mode("p", Mode.ASK)
        assert store.projects.state("p")[2] == "ask"
    with closing(Store.open()) as other, other.write("p"):
        other.projects.set_mode("p", Mode.AUTO)
    assert store.database.few_rows(MODES) == [("auto",)]
    with store.write("p"):
        assert store.projects.state("p")[2] == "auto"
        store.projects.set_mode("p", Mode.READ_ONLY)
        assert store.database.few_rows(MODES) == [("read-only",)]
        with ThreadPoolExecutor(1) as another_thread:
            assert another_thread.submit(store.database.few_rows, MODES).result() == [("auto",)]


def test_a_short_read_sees_a_copy_over_the_file(home, tmp_path):
    with closing(Store.open()) as store:
        with store.write():
            store.projects.set_mode("p", Mode.AUTO)
        store.close()  # which moves the log into the file
        copy = shutil.copyfile(store.database.path, tmp_path / "copy.db")
        with closing(sqlite3.connect(copy)) as edited, edited:
            edited.execute("UPDATE projects SET mode = 'ask'")
        os.utime(store.database.path, (0, 0))  # file times are coarse
        with store.write():
            assert store.database.rows(MODES) == [("auto",)]
        assert store.database.few_rows(MODES) == [("auto",)]
        subprocess.run(["cp", copy, store.database.path], check=True)
        assert store.database.few_rows(MODES) == [("ask",)]
