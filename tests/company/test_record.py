"""The record for auditors and for a SIEM."""

import json

import pytest

from sayso import Gate
from sayso.audit import chain
from sayso.audit.exports import exported_links
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin import retention
from sayso.gate.admin.records import Filter, RecordReader, whole_record
from sayso.gate.admin.relationships import remove_rows
from sayso.gate.admin.rights import rights_in
from sayso.gate.engine.engine import Engine
from sayso.relations.relationship import Relationship
from sayso.store import blocks
from tests.company.company import READ, admin_of, auditor_of
from tests.workspace import PERSON


@pytest.mark.parametrize("wanted", [{}, {"user": "dana"}], ids=["all", "filtered"])
def test_paging_on_from_each_cursor_gives_the_export(company, wanted):
    project, reader = company["hr"], RecordReader(company["hr"], PERSON)
    with project.store.write("hr"):
        for number in range(2 * blocks.SIZE + 50):
            project.record("result", user="mina" if number % 3 else "dana")
    lines, page = [], reader.page(Filter(**wanted), 97)
    while lines.extend(page.lines) or page.more:
        page = reader.page(Filter(**wanted, after=page.next), 97)
    assert lines == list(reader.export(Filter(**wanted))) and len(lines) > 97
    assert page.next == project.store.records.head("hr").seq


def test_a_cursor_that_would_miss_records_is_refused(company):
    project, reader = company["hr"], RecordReader(company["hr"], PERSON)
    with pytest.raises(InputError, match="ends at 2"):
        reader.page(Filter(after=3), 10)
    project.record("result")
    later = project.clock() + 30
    project.clock = lambda: later
    retention.prune(project, later - 1, PERSON)
    with pytest.raises(InputError, match="from 2 to 3 were pruned"):
        reader.page(Filter(after=1), 10)
    assert len(reader.page(Filter(after=3), 10).lines) == 1


def test_an_export_escapes_what_could_act_on_a_screen_and_still_verifies(company, workspace):
    unseen = "\x1b\x7f\x85\x9b\u202e\u2066\u200b\u2028\U000e0041"
    run = Gate(Engine(company["hr"])).start("dana", "assistant")
    run.authorize(READ[0], {"employeeId": 100, "period": f"상반기{unseen}"})
    lines = list(RecordReader(company["hr"], PERSON).export(Filter()))
    assert not set(unseen) & set("".join(lines)) and "상반기" in lines[-1]
    assert json.loads(lines[-1])["args"]["period"] == f"상반기{unseen}"
    released = [f'{b[:-1]},"hash":"{h}"}}' for b, h in company.home.store.records.stored("hr")]
    for export in (lines, released):
        path = workspace.write("export.jsonl", "\n".join(export))
        assert chain.verify(exported_links(str(path))).records == len(lines)


def test_each_look_is_recorded_and_a_repeat_is_not(company):
    for user in ("dana", "dana", "mina"):
        whole_record(company["hr"], auditor_of("hr"), user=user)
    with pytest.raises(RefusedError):
        whole_record(company["hr"], auditor_of("sales"))
    looks = [(r["by"], r["query"]) for r in company.records("hr", "looked")]
    assert looks == [("auditor-hr", {"user": "dana"}), ("auditor-hr", {"user": "mina"})]


def test_an_administrator_who_leaves_the_group_has_no_rights_at_once(company):
    assert rights_in(company["hr"], admin_of("hr"))
    remove_rows(company["hr"], [Relationship("user:admin-hr", "head", "org:platform-hr")], "pat")
    assert not rights_in(company["hr"], admin_of("hr"))
