"""What a change costs other processes' caches, and what a sync holds the lock for."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest

from sayso.gate.admin import relationships as admin
from sayso.gate.project import Project
from sayso.gate.relation_cache import RelationCache
from sayso.relations.language import parse_model
from sayso.store import relationship_changes, relationship_reads
from sayso.store.store import Store
from tests.relations.support import HEADER, row

MODEL = parse_model(f"""{HEADER}type user
type team
  relations
    define member: [user, user:*, team#member]
type doc
  relations
    define blocked: [user]
    define viewer: [user, team#member] but not blocked
""")
ROWS = ("user:ann member team:a", "team:a#member viewer doc:1", "user:bob viewer doc:2")


class Replica:
    """Another process's cache, with a note of how many rows each of its reads returned."""

    def __init__(self, store):
        self.store, self.reads = store, []
        self._cache, self._rows = RelationCache(store.relationships, "p"), store.database.rows
        store.database.rows = self._noting

    def _noting(self, sql, values=()):
        found = self._rows(sql, values)
        if "relationships" in sql:
            self.reads.append(len((found[0][2] or "").split()))
        return found

    def stamp(self):
        return self.store.projects.state("p")[0]

    def graph(self):
        self.reads.clear()
        return self._cache.graph(MODEL, self.stamp())

    def sees(self, user, doc):
        return self.graph().check(f"user:{user}", "viewer", f"doc:{doc}") is not None


@pytest.fixture
def replica(store):
    put(store, *ROWS)
    with closing(Store.open()) as other:
        yield Replica(other)


def put(store, *rows):
    with store.write():
        store.relationships.put("p", "manual", map(row, rows))


def drop(store, *rows):
    with store.write():
        store.relationships.drop("p", "manual", map(row, rows))


def test_a_change_drops_only_what_it_touches_and_binds_the_next_check(store, replica):
    assert replica.sees("ann", 1) and replica.sees("bob", 2)
    put(store, "user:cy viewer doc:3")
    drop(store, "user:bob viewer doc:2")
    assert replica.sees("ann", 1) and replica.reads == []
    assert not replica.sees("bob", 2) and len(replica.reads) == 1
    drop(store, "user:ann member team:a")
    assert not replica.sees("ann", 1) and len(replica.reads) == 1


def test_membership_of_a_big_group_is_a_look_up(store, replica):
    put(store, *(f"user:m{n} member team:a" for n in range(2000)))
    put(store, "team:z#member member team:a", "user:zed member team:z")
    put(store, *(f"user:m{n} blocked doc:1" for n in range(1000)))
    for user, expected in {"m1999": True, "m999": False, "zed": True, "eve": False}.items():
        assert replica.sees(user, 1) == expected
        assert sum(replica.reads) < 1000
        assert replica.sees(user, 1) == expected and replica.reads == []
    drop(store, "user:m1999 member team:a")
    assert not replica.sees("m1999", 1) and sum(replica.reads) < 300
    put(store, "user:* member team:a")
    assert replica.sees("eve", 1) and not replica.sees("m999", 1)


@pytest.mark.parametrize("gap", ["forgotten", "too many objects", "a released writer"])
def test_a_change_that_the_log_does_not_explain_drops_everything(store, replica, gap, monkeypatch):
    assert replica.sees("bob", 2)
    monkeypatch.setattr(relationship_changes, "KEPT", 2 if gap == "forgotten" else 10)
    monkeypatch.setattr(relationship_changes, "MOST_OBJECTS", int(gap != "too many objects"))
    if gap == "a released writer":
        with store.write():
            store.database.run("DELETE FROM relationships WHERE subject = 'user:bob'")
            store.projects.set_relations_stamp("p", "0123456789abcdef")
    else:
        drop(store, "user:bob viewer doc:2")
    put(store, "user:cy viewer doc:3")
    put(store, "user:cy viewer doc:4")
    assert not replica.sees("bob", 2)


def test_a_change_that_was_rolled_back_leaves_nothing_in_the_cache(replica):
    before = replica.graph()
    with suppress(ZeroDivisionError), replica.store.write():
        put(replica.store, "user:eve viewer doc:2")
        assert replica.sees("eve", 2)
        raise ZeroDivisionError
    assert not before.stands(replica.stamp())
    assert not replica.sees("eve", 2)


def test_a_view_stands_until_something_that_it_read_changes(store, replica):
    assert replica.sees("bob", 2)
    plain = replica.graph()
    watched = plain.watched()
    assert watched.check("user:ann", "viewer", "doc:1")
    put(store, "user:cy viewer doc:3")
    assert plain.stands(replica.stamp()) and watched.stands(replica.stamp())
    drop(store, "user:bob viewer doc:2")
    assert not plain.stands(replica.stamp()) and watched.stands(replica.stamp())
    drop(store, "user:ann member team:a")
    assert not watched.stands(replica.stamp())


def test_no_check_mixes_two_states_while_threads_race_a_writer(store, replica):
    """In neither state is eve a viewer, but half of each would make her one."""
    rows = ("user:eve member team:a", "user:eve blocked doc:1")
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda _: replica.sees("eve", 1), range(600))
        for _ in range(15):
            put(store, *rows)
            drop(store, *rows)
        assert not any(answers)


def test_many_objects_are_read_a_level_at_a_time(store, replica):
    put(store, *(f"team:t{n % 50}#member viewer doc:d{n}" for n in range(500)))
    put(store, *(f"user:m{n} member team:t{team}" for n in range(250) for team in range(5)))
    graph, docs = replica.graph(), [f"doc:d{n}" for n in range(500)]
    graph.preload("user:m7", "viewer", "doc", docs)
    assert sum(bool(graph.check("user:m7", "viewer", doc)) for doc in docs) == 50
    assert len(replica.reads) <= 5


@pytest.mark.parametrize("others", [29, 30, 31, 150, 400])
def test_reading_objects_together_misses_no_row_of_any(store, others, monkeypatch):
    monkeypatch.setattr(relationship_reads, "_MANY_OBJECTS", 2)
    put(store, *(f"user:m{n} viewer doc:a" for n in range(others)))
    put(store, "user:ann viewer doc:b", "user:ann blocked doc:b")
    _, found = store.relationships.reads("p").load(["doc:a", "doc:b"])
    assert len(found["doc:b"]) == 2
    assert found["doc:a"] is None if others == 400 else len(found["doc:a"]) == others


def test_a_filter_reads_in_batches(engine, hr, monkeypatch):
    hr.relate(*(f"org:{'web' if n % 2 else 'sales'} org employee:{n}" for n in range(1000, 1600)))
    run, asked = hr.run("dana"), []
    decision = run.authorize("evaluation.search", {})
    database = run._backend.project.store.database
    rows = database.rows
    monkeypatch.setattr(database, "rows", lambda sql, v=(): asked.append(sql) or rows(sql, v))
    found = run.filter(decision, {"hits": [{"employeeId": n} for n in range(1000, 1600)]})
    assert found == {"hits": [{"employeeId": n} for n in range(1001, 1600, 2)]}
    assert sum("relationships" in sql for sql in asked) <= 3


@pytest.fixture
def project(store):
    return Project(store, "p", "sayso.yaml")


def test_a_sync_records_every_row(project):
    old, new = ([row(f"user:{n} viewer doc:{n}") for n in range(a, a + 1200)] for a in (0, 1150))
    new.append(row("user:x viewer doc:x", "until", {"day": 3}))
    admin.store_rows(project, old, "hr", "pat")
    admin.store_rows(project, new, "hr", "pat", replace=True, force=True)
    first, *more = list(project.store.records.scan("p"))[-3:]
    assert (first["event"], first["added"], first["removed"]) == ("relations_changed", 1151, 1150)
    assert {record["change"] for record in more} == {first["id"]}
    for kind, rows in (("added", new[50:]), ("removed", old[:1150])):
        listed = first[f"first_{kind}"] + [each for r in more for each in r[f"more_{kind}"]]
        assert sorted(listed) == sorted(map(str, rows))
    assert more[-1]["conditions"] == {str(new[-1]): {"name": "until", "context": {"day": 3}}}


@pytest.mark.parametrize("others", [1, 150])
def test_a_sync_is_planned_without_the_lock_and_takes_in_what_lands_meanwhile(
    project, others, monkeypatch
):
    store, rows = project.store, [row(f"user:{n} viewer doc:{n}") for n in range(300)]
    admin.store_rows(project, rows, "manual", "pat")
    late = [f"user:late viewer doc:{n}" for n in range(others)]
    find, sizes_under_lock = store.relationships.find, []
    meanwhile = [partial(put, store, *late), partial(drop, store, str(rows[299]))]

    def finding(*arguments, **equal):
        found = find(*arguments, **equal)
        if store.database.memo() is store.database.memo():
            sizes_under_lock.append(len(found))
        while meanwhile:
            meanwhile.pop()()
        return found

    monkeypatch.setattr(store.relationships, "find", finding)
    change = admin.store_rows(project, rows[1:], "manual", "pat", replace=True, force=True)
    assert (change.added, len(change.removed)) == ([rows[299]], others + 1)
    assert {each for each, _ in find("p")} == set(rows[1:])
    assert sum(sizes_under_lock) < 10
