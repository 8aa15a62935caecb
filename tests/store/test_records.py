"""The chain and its filters, on each database."""

import random

import pytest

from sayso.audit import chain
from sayso.store import blocks
from sayso.store.records import Filter
from tests.store.support import count

NAMES = ["dana", "Dana", "dan", "d%", "d_na", "다나", "d\\", "d\tallow", "o'neil?"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "SIZE", 8)


def fill(store, length):
    chance = random.Random(1)
    with store.write():
        for number in range(length):
            fields = {"user": chance.choice(NAMES), "agent": chance.choice(NAMES)}
            fields["targets"] = chance.sample(NAMES, chance.randrange(3))
            if event := chance.choice(["", "", "rule_added", "grant_revoked"]):
                fields["by"] = chance.choice(NAMES)
            else:
                fields["verdict"] = chance.choice(["allow", "allow", "ask", "deny"])
            moment = number + chance.randrange(20)  # clocks step back
            store.records.append("p", event or "decision", moment, fields | {"at": moment})
            store.records.append("P", "decision", moment, fields)


def fits(record, wanted):
    return (
        wanted.user in (None, record["user"])
        and wanted.mentions in (None, record["user"], record.get("by"))
        and wanted.agent in (None, record["agent"])
        and wanted.target in (None, *record["targets"])
        and wanted.verdict in (None, record.get("verdict"))
        and record["event"] in (wanted.events or [record["event"]])
        and (wanted.since or 0) <= record["at"] < (wanted.until or 1000)
    )


def test_every_filter_finds_what_reading_the_whole_record_would(store):
    fill(store, 452)
    everything, chance = list(store.records.scan("p")), random.Random(2)
    choices = dict.fromkeys(["user", "mentions", "agent", "target"], NAMES) | {
        "verdict": ["allow", "ask", "deny"],
        "events": [["decision"], ["rule_added", "grant_revoked"]],
        "since": range(1, 470),
        "until": range(1, 470),
    }
    matches = 0
    for _ in range(100):
        keys = chance.sample(sorted(choices), chance.randint(1, 3))
        wanted = Filter(**{key: chance.choice(choices[key]) for key in keys})
        expected = [record for record in everything if fits(record, wanted)]
        assert list(store.records.scan("p", wanted)) == expected
        assert store.records.latest("p", wanted, 500) == expected[::-1]
        before = chance.randrange(460)
        page = [record for record in expected[::-1] if record["seq"] < before][:7]
        assert store.records.latest("p", wanted, 7, before) == page
        matches += len(expected)
    assert matches > 2000
    assert store.records.projects() == ["P", "p"]


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({"user": "pat"}, True),
        ({"by": "pat"}, True),
        ({"granted_by": "pat"}, True),
        ({"checks": [{"by": "kim"}, {"by": "pat"}]}, True),
        ({"checks": [{"by": "pat", "grant": "an agent's"}]}, False),
        ({"agent": "pat", "args": {"by": "pat", "user": "pat"}}, False),
        ({"by": "patricia"}, False),
    ],
)
def test_a_person_is_mentioned_as_the_user_or_as_the_one_who_acted(store, fields, found):
    store.records.append("p", "decision", 1, fields)
    assert bool(store.records.latest("p", Filter(mentions="pat"))) is found


TAMPERING = {
    "UPDATE records SET body = replace(body, '\"at\"', '\"to\"') WHERE seq = 5": "5 was edited",
    "UPDATE records SET user_name = 'nobody' WHERE seq = 18": "18 was edited",
    "UPDATE records SET actors = 'x' WHERE seq = 19": "19 was edited",
    "DELETE FROM records WHERE seq = 5": "5 was dropped",
    "DELETE FROM record_blocks WHERE number = 1": "9 was edited",
    "UPDATE record_blocks SET terms = '' WHERE number = 1": "9 was edited",
    "UPDATE record_blocks SET latest = '' WHERE number = 0": "1 was edited",
}


def test_whatever_could_hide_a_record_fails_verification(store):
    fill(store, 20)
    for sql, problem in TAMPERING.items():
        assert chain.verify(store.records.links("p")).records == 20
        with pytest.raises(ZeroDivisionError), store.write():
            store.database.run(sql)
            assert chain.verify(store.records.links("p")).problem == f"record {problem}"
            raise ZeroDivisionError  # which undoes it


def test_dropped_records_leave_no_name_behind(store):
    for number in range(20):
        store.records.append("p", "note", number, {"user": "gone" if number < 10 else "here"})
    with store.write():
        assert store.records.drop_through("p", 10) == 10
    assert count(store, "record_blocks") == 1
    assert "gone" not in str(store.database.rows("SELECT * FROM record_blocks"))
    assert len(store.records.latest("p", Filter(user="here"))) == 10
    assert all(link.fields for link in store.records.links("p"))


def test_a_record_keeps_any_text_and_an_odd_question_finds_nothing(store):
    text = "nul \0, ? $1 %s \\ ' 😀 " * 1000
    record_id = store.records.append("p", "note", 1, {"user": "dana", "text": text})
    assert store.records.get("p", record_id)["text"] == text
    assert store.records.get("p", "1-other") is store.records.get("P", record_id) is None
    assert store.records.latest("p", Filter(user="dana\0")) == []
    assert store.requests.get("req-\0") is None
