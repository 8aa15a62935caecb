"""`Gate`, runs and `@gate.tool`, as an application uses them."""

import asyncio
import dataclasses
import datetime
from concurrent.futures import ThreadPoolExecutor

import pytest

import sayso
from sayso import Denied, SaysoError

H1 = {"employeeId": 100, "period": "2026-H1"}


def test_positional_and_default_arguments_count(hr):
    gate = hr.gate()

    @gate.tool("evaluation.read")
    def read(employeeId, period="2024-H1"):
        return employeeId, period

    with gate.start(user="dana", agent="assistant"):
        assert read(100, "2026-H1") == (100, "2026-H1")
        with pytest.raises(Denied) as refusal:
            read(100)
    assert refusal.value.decision.reason == "condition_failed"
    assert "allowed_evaluation_period" in str(refusal.value)


def test_methods_keywords_and_injected_parameters(hr):
    gate = hr.gate()

    class Service:
        @gate.tool("evaluation.read", ignore=["database"])
        def read(self, database, **query):
            return query

    @gate.tool("evaluation.read")
    def shadowed(employeeId, /, **rest):
        return employeeId

    with gate.start("dana", "assistant"):
        assert Service().read(object(), **H1) == H1
        with pytest.raises(Denied, match="cannot be checked"):
            shadowed(200, **H1)


def test_typed_values_are_checked_as_their_json(hr):
    gate = hr.gate()

    @dataclasses.dataclass
    class Item:
        id: int
        seen: datetime.date = datetime.date(2026, 1, 1)

    @gate.tool("evaluation.compare")
    def compare(items):
        return items

    with gate.start("dana", "assistant"):
        assert compare((Item(100),)) == (Item(100),)
        for items in ([Item(200)], (item for item in [{"id": 100}])):
            with pytest.raises(Denied):
                compare(items)


def test_a_tool_outside_any_run_does_not_run(hr):
    gate = hr.gate()
    read = gate.tool("evaluation.read")(lambda employeeId, period: pytest.fail("it ran"))
    with pytest.raises(Denied, match="no run is active"):
        read(**H1)


def test_a_refusal_is_false(hr):
    assert not hr.run("joon").authorize("evaluation.read", H1)


def test_the_tools_outcome_follows_as_its_own_record(hr):
    gate = hr.gate()

    @gate.tool("evaluation.read")
    def read(employeeId, period):
        if period == "2026-H2":
            raise KeyError("a private detail")

    with gate.start("dana", "assistant"):
        read(100, "2026-H1")
        with pytest.raises(KeyError):
            read(100, "2026-H2")
    decisions = [record["id"] for record in hr.records("decision")]
    results = [(r["decision"], r["outcome"], r.get("error")) for r in hr.records("result")]
    assert results == [(decisions[0], "success", None), (decisions[1], "failure", "KeyError")]


def test_threads_and_tasks_keep_their_own_runs(hr):
    gate = hr.gate()
    read = gate.tool("evaluation.read")(lambda employeeId, period: True)

    @gate.tool("evaluation.read")
    async def read_async(employeeId, period):
        return True

    def in_thread(user):
        try:
            with gate.start(user, "assistant"):
                return all(read(**H1) for _ in range(5))
        except Denied:
            return False

    async def in_task(user):
        try:
            async with gate.start(user, "assistant"):
                await asyncio.sleep(0.01)
                return await read_async(**H1)
        except Denied:
            return False

    async def all_tasks():
        return await asyncio.gather(*map(in_task, users))

    users = ["dana", "joon"] * 8
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(in_thread, users)) == [True, False] * 8
    assert asyncio.run(all_tasks()) == [True, False] * 8
    assert hr.sayso("audit", "verify").returncode == 0


def test_attaching_takes_up_a_run_without_owning_it(hr):
    run = hr.run()
    with hr.gate().attach(run.token) as attached:
        assert (attached.user, attached.check("evaluation.read", H1).allowed) == ("dana", True)
    assert run.check("evaluation.read", H1).allowed
    with pytest.raises(SaysoError, match="belongs to no run"):
        hr.gate().attach("sayso_run_guess")
    assert run.token.encode() not in b"".join(path.read_bytes() for path in hr.home.iterdir())


@pytest.mark.parametrize(
    ("user", "agent", "cause"),
    [
        ("*", "assistant", "cannot be the name"),
        ("eng#head", "assistant", "cannot be the name"),
        ("", "assistant", "cannot be the name"),
        ("user:dana", "assistant", "leave out"),
        ("dana", "Human", "no agent is named"),
        ("dana", "ghost", "has no agent"),
    ],
)
def test_a_run_needs_real_names(hr, user, agent, cause):
    with pytest.raises(SaysoError, match=cause):
        hr.run(user, agent)


def test_a_search_returns_only_what_the_user_may_see(hr):
    gate = hr.gate()
    search = gate.tool("evaluation.search")(lambda result: result)
    hits = [{"employeeId": 100}, {"employeeId": 200}, {"employeeId": "*"}, {"name": "x"}, "junk"]
    with gate.start("dana", "assistant"):
        assert search({"hits": hits, "total": 5}) == {"hits": [{"employeeId": 100}]}
        with pytest.raises(Denied, match="withheld"):
            search("joon: 2 out of 5")
    assert [(r["kept"], r["dropped"]) for r in hr.records("result_filtered")] == [(1, 4)]
    assert len(hr.records("result_withheld")) == 1


def test_every_decision_is_synced_and_only_an_outcome_is_not(hr, monkeypatch):
    run, levels = hr.run(), []
    store = run._backend.project.store
    append = store.records.add

    def noting(project, event, *rest):
        levels.append((event, store.database.row("PRAGMA synchronous")[0]))
        return append(project, event, *rest)

    monkeypatch.setattr(store.records, "add", noting)
    for _ in range(3):
        run.finish(run.authorize("evaluation.read", {"employeeId": 100, "period": "2026-H1"}))
    assert levels == [("decision", 2), ("result", 1)] * 3


def outcomes(workspace):
    return [record.get("error") or record["outcome"] for record in workspace.records("result")]


def rows(employeeId, period):
    yield 1
    if period == "2026-H2":
        raise KeyError("late")
    yield 2


async def rows_async(employeeId, period):
    for row in rows(employeeId, period):
        yield row


async def rows_at_once(employeeId, period):
    return list(rows(employeeId, period))


async def gathered(items):
    return [item async for item in items]


LATE_BODIES = {
    "generator": (rows, list),
    "returned generator": (lambda employeeId, period: rows(employeeId, period), list),
    "async generator": (rows_async, lambda items: asyncio.run(gathered(items))),
    "returned coroutine": (
        lambda employeeId, period: rows_at_once(employeeId, period),
        asyncio.run,
    ),
}


@pytest.mark.parametrize("kind", LATE_BODIES)
def test_a_body_that_runs_late_is_recorded_when_it_has_run(hr, kind):
    gate, (function, use) = hr.gate(), LATE_BODIES[kind]
    read = gate.tool("evaluation.read")(function)
    with gate.start("dana", "assistant"):
        with pytest.raises(Denied):
            read(200, "2026-H1")
        good, bad = read(100, "2026-H1"), read(100, "2026-H2")
        assert outcomes(hr) == []
        assert use(good) == [1, 2]
        with pytest.raises(KeyError):
            use(bad)
    assert outcomes(hr) == ["success", "KeyError"]


def test_a_generators_items_are_filtered_before_the_first_is_given(hr):
    hr.edit_policy("items: hits", "items: .")
    gate, hits = hr.gate(), [{"employeeId": 200}, {"employeeId": 100}]

    @gate.tool("evaluation.search")
    def search():
        yield from hits

    @gate.tool("evaluation.search")
    async def search_async():
        for hit in hits:
            yield hit

    with gate.start("dana", "assistant"):
        assert list(search()) == asyncio.run(gathered(search_async())) == hits[1:]


def test_what_public_methods_raise_and_return_is_exported(hr):
    with pytest.raises(sayso.RefusedError):
        hr.gate().attach("sayso_run_unknown")
    with pytest.raises(sayso.InputError):
        hr.run().check("evaluation.read", H1, mode="fast")
    decision = hr.run().check("evaluation.write", H1, mode=sayso.Mode.ASK)
    assert (decision.verdict, decision.tier) == (sayso.Verdict.ASK, sayso.Tier.PLAIN)
    assert isinstance(decision.questions[0], sayso.Question)
    assert all(getattr(sayso, name).__name__ == name for name in sayso.__all__)
