"""Relationship rows, on each database."""

from sayso.relations.relationship import Relationship
from sayso.relations.source import Slice
from tests.store.support import READ


def put(store, *rows, source="manual", project="p"):
    with store.write():
        store.relationships.put(project, source, [Relationship(*row.split()) for row in rows])


def loaded(store, *names):
    return store.relationships.reads("p").load(names)[1]


def test_names_differ_by_case_and_form_and_sort_by_byte(store):
    names = ["Zed", "_x", "ann", "anN", "e\u0301", "\xe9", "다나"]
    put(store, *(f"user:{name} head org:a" for name in names), "user:ann head org:A")
    put(store, "user:other head org:a", project="P")
    found = store.relationships.find("p", object="org:a")
    assert [row.user for row, _ in found] == sorted(f"user:{name}" for name in names)
    assert len(store.relationships.find("p", subject="user:anN")) == 1


def test_a_source_removes_only_its_own_and_each_change_restamps(store):
    row, stamps = Relationship("user:ann", "head", "org:a"), {store.projects.state("p")[0]}
    for source in ("ldap", "manual"):
        put(store, str(row), source=source)
        stamps.add(store.projects.state("p")[0])
    with store.write():
        store.relationships.drop("p", "ldap", [row])
    assert store.relationships.find("p") == [(row, "manual")]
    assert len(stamps | {store.projects.state("p")[0]}) == 4


def test_a_row_put_again_takes_the_new_condition(store):
    rows = [Relationship("user:ann", "head", "org:a", "during", {"n": n}) for n in (1, 2)]
    with store.write():
        store.relationships.put("p", "manual", rows)
    assert loaded(store, "org:a")["org:a"] == (rows[1],)


def test_each_object_comes_with_all_of_its_rows_or_not_at_all(store):
    rows = [f"user:{n} member team:big" for n in range(450)]
    rows += [f"org:{n + 1} parent org:{n}" for n in range(300)]
    rows += ["team:big#member viewer org:1", "team:none#member viewer org:1", "org:0 parent org:2"]
    put(store, *rows)
    put(store, "user:eve head org:1", project="other")
    names = ("org:0", "team:big", "org:unknown")
    for wanted in (*zip(names), names):
        found = loaded(store, *wanted)
        assert found.keys() >= set(wanted) and found.pop("team:big", None) is None
        for name, got in found.items():
            assert sorted(map(str, got)) == sorted(row for row in rows if row.endswith(f" {name}"))


def test_a_deep_check_on_postgres_is_one_query(on_postgres, hr, monkeypatch):
    levels = [f"org:{n + 1} parent org:{n}" for n in range(50)]
    hr.relate(*levels, "org:0 parent org:web", "user:ceo head org:50")
    run, asked = hr.run("ceo"), []
    database = run._backend.project.store.database
    rows = database.rows
    monkeypatch.setattr(database, "rows", lambda sql, v: asked.append(sql) or rows(sql, v))
    assert run.check(*READ).allowed
    assert sum("relationships" in sql for sql in asked) == 1


def test_each_read_takes_the_index_that_leads_straight_to_its_rows(store, monkeypatch):
    """Just after an import, when the database has no statistics yet."""
    put(store, *(f"org:{n % 300} org employee:{n}" for n in range(3000)))
    reads, rows, plans = store.relationships.reads("p"), store.database.rows, []
    explain = "EXPLAIN" if store.database.remote else "EXPLAIN QUERY PLAN"

    def explained(sql, values):
        plans.append(str(rows(f"{explain} {sql}", values)))
        return rows(sql, values)

    monkeypatch.setattr(store.database, "rows", explained)
    assert len(reads.select("user", ["org:7"], Slice.of_type("org", "employee"))[1]) == 10
    assert len(store.relationships.find("p", subject="org:7")) == 10
    assert len(reads.select("object", ["employee:7"], Slice.of_type("org", "org"))[1]) == 1
    assert len(reads.load(["employee:7", "employee:8"])[1]) == 2
    assert ["relationships_by_subject" in plan for plan in plans] == [True, True, False, False]
    assert not any("Seq Scan on rel" in plan or "SCAN relationships" in plan for plan in plans)
