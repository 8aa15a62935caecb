"""A wrong policy does not load, and the message leads to the line."""

import json

import jsonschema_rs
import pytest

from sayso import PolicyError
from sayso.base.reading import parse_yaml
from sayso.policy.inputs import compile_input
from sayso.policy.loading import PolicyText
from sayso.policy.starters import starter_text
from tests.workspace import CODING_POLICY, HR_POLICY

# What is replaced, by what, and words of the message. The last line of the new text is at fault.
MISTAKES = [
    ("mode: ask", "mood: ask", "unknown key `mood`"),
    ("mode: ask", "mode: Auto", "did you mean `auto`"),
    ("mode: ask", "mode: ask\nmode: auto", "appears twice"),
    ("mode: ask", "mode: ask\n\tunmapped: ask", "not valid YAML"),
    ("mode: ask", "mode: !!python/object:os.system x", "not supported"),
    ("args.period in vars.open_periods", "! has(args.draft)", "quote the value"),
    ("args.period in vars.open_periods", "&named ! has(args.draft)", "quote the value"),
    ("mode: ask", "mode: ask\n```", "backticks"),
    ("version: 1\nmode: ask", "version:\u00a01\nmode: ask", "no-break space"),
    ("mode: ask", "vars: {a: [\u201c*.{a,b}\u201d]}", "curly quotes"),
    ("mode: ask", "mode: !!bool x", "not supported"),
    ("mode: ask", 'project: "\\ud800"', "half of a character"),
    ("[2025-H2,", "[0x_,", "number cannot be read"),
    ("      required: [", "      requierd: [", "did you mean `required`"),
    ("      type: object", "      employeeId: integer", "under `properties`"),
    ("{type: integer}", "{type: integer, maximun: 9}", "did you mean `maximum`"),
    ("{type: integer}", "{anyOf: [{type: int}]}", "no type `int`"),
    ("version: 1", "version: '1'", "remove the quotes"),
    ("mode: ask", "project: 2026", "put it in quotes"),
    ("version: 1", "version: 2", "cannot be `2`"),
    ("    risk: write", "    rsik: write", "did you mean `risk`"),
    ("    risk: write", "    risk: [write]", "must be text"),
    ("      define head: [user]", "      define head: [usr]", "usr"),
    ("lifetime: 30m}", "lifetime: soon}", "not a duration"),
    ("lifetime: 30m}", "lifetime: 30}", "must be text"),
    ('  lead:      {scope: ["evaluation:read"]', "  human: {scope: []", "no agent is named"),
    ('  lead:      {scope: ["evaluation:read"]', "  lead: {scope: [evaluation.read]", "no role or"),
    ('"org:hr#manager"]', '"org:hr#boss"]', "no relation `boss`"),
    ('["user:dana",', '["dana",', "is not a member"),
    ("in vars.open_periods", "in vars.periods", "`vars.periods` is not defined"),
    ("in vars.open_periods", "in open_periods", "does not compile"),
    ("args.period in vars.open_periods", "1 + 1", "does not give true or false"),
    ("when: [allowed_evaluation_period]", "when: [allowed_period]", "is not defined"),
    ('"items[].id", type: employee', '"items[0].id", type: employee', "is not a path"),
    ('"items[].id", type: employee', '"items[].id", type: person', "no type `person`"),
    ("tools: [write_evaluation]", "tools: [read_evaluation]", "already means"),
    ("operations:\n", "operations:\n  bare: {permission: x}\n", "neither `target`"),
    ("    redact: [comment]", "    input: {$ref: 'http://127.0.0.1:9/x.json'}", "JSON Schema"),
    ("    redact: [comment]", "    approvers: auditors", "role `auditors` is not defined"),
    ("  - operations: [evaluation.read]", "  - operations: [evaluation.raed]", "not defined"),
    ("  - operations: [evaluation.read]", "  - operations: []", "empty list"),
    ("    reason: onshore only", "  - reason: everything", "does not say what"),
    ("{tier: low}", "{tier: high, lasts: 1h}", "never lasts"),
    ("{tier: low}", "{tier: low, effects: [force_push]}", "did you mean `force-push`"),
]


@pytest.mark.parametrize(("old", "new", "words"), MISTAKES)
def test_a_mistake_is_named_with_its_line(old, new, words):
    text = HR_POLICY.replace(old, new, 1)
    line = HR_POLICY[: HR_POLICY.index(old)].count("\n") + new.rstrip().count("\n") + 1
    with pytest.raises(PolicyError) as refusal:
        PolicyText("sayso.yaml", text).compile()
    assert str(refusal.value).startswith(f"sayso.yaml:{line}: ")
    assert words in str(refusal.value)


@pytest.mark.parametrize("text", ["", "[]", "just words", "a: &a [*a]", "[" * 5000, "? [a]\n: b"])
def test_what_is_no_policy_at_all(text):
    with pytest.raises(PolicyError):
        PolicyText("sayso.yaml", text).compile()


def test_a_target_that_the_input_can_never_hold():
    text = HR_POLICY.replace("{from: employeeId,", "{from: employee_id,", 1)
    with pytest.raises(PolicyError, match="did you mean `employeeId`"):
        PolicyText("sayso.yaml", text).compile()


@pytest.mark.parametrize("path", ["notes[].crad", "notes[].card.x"])
def test_a_nested_path_that_the_input_can_never_hold(path):
    card = "{additionalProperties: false}"
    note = f"{{properties: {{card: {card}}}, additionalProperties: false, x-own: 1}}"
    schema = f"{{properties: {{employeeId: {{}}, notes: {{items: {note}}}}}}}"
    text = HR_POLICY.replace("redact: [comment]", f"redact: ['PATH']\n    input: {schema}")
    PolicyText("sayso.yaml", text.replace("PATH", "notes[].card")).compile()
    with pytest.raises(PolicyError, match="has no argument"):
        PolicyText("sayso.yaml", text.replace("PATH", path)).compile()


def test_as_a_json_writer_saves_it():
    data = {"version": 1, "vars": {"🔒": "🔑"}}
    assert PolicyText("sayso.yaml", json.dumps(data)).compile().vars == data["vars"]


def test_aliases_cannot_unfold_without_end():
    levels = (f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9))
    with pytest.raises(PolicyError, match="aliases unfold"):
        PolicyText("sayso.yaml", "a0: &a0 x\n" + "".join(levels)).compile()


def test_as_windows_saves_it(hr):
    digest = hr.project().policy().digest
    hr.policy.write_bytes(b"\xef\xbb\xbf" + HR_POLICY.replace("\n", "\r\n").encode())
    assert hr.project().policy().digest == digest
    hr.policy.write_bytes(HR_POLICY.encode("utf-16"))
    with pytest.raises(PolicyError, match="save it as UTF-8"):
        hr.gate()


def test_a_model_file_is_followed_like_the_policy(hr):
    model = parse_yaml(HR_POLICY).data["model"]
    hr.write("hr.fga", model)
    inline = HR_POLICY[HR_POLICY.index("model: |") : HR_POLICY.index("roles:")]
    hr.edit_policy(inline, "model_file: hr.fga\n")
    run, call = hr.run(), ("evaluation.compare", {"items": [{"id": 100}]})
    assert run.check(*call).allowed
    hr.write("hr.fga", model.replace("account or manager from org", "account"))
    assert run.check(*call).reason == "not_related"


def test_lists_add_to_the_preset_and_entries_replace():
    own = "branches: {protected: [release/*]}\nexceptions: {force-push: {tier: low}}\n"
    policy = PolicyText("sayso.yaml", CODING_POLICY + own).compile()
    assert all(name in policy.protected_branches for name in ("main", "release/1"))
    assert policy.exceptions["force-push"].matcher is None
    assert policy.exceptions["env-edit"].tier == "high"


@pytest.mark.parametrize("keyword", ["properties", "allOf"])
def test_unlisted_arguments_are_refused_unless_the_input_allows_them(keyword):
    listed = {"properties": {"a": {}}}
    schema = listed if keyword == "properties" else {"allOf": [listed]}
    assert compile_input(schema)({"a": 1}) is None
    assert "'b'" in compile_input(schema)({"a": 1, "b": 2})
    assert compile_input(schema | {"additionalProperties": True})({"a": 1, "b": 2}) is None


def test_the_schema_for_editors_agrees_with_the_loader(workspace):
    validator = jsonschema_rs.validator_for(json.loads(workspace.sayso("schema").stdout))
    for text in (HR_POLICY, starter_text("plain"), starter_text("coding")):
        assert validator.is_valid(parse_yaml(text).data)
    assert not validator.is_valid(parse_yaml(HR_POLICY.replace("risk:", "rsik:")).data)


def test_a_misfit_names_its_place_but_none_of_the_agents_data():
    by_email = {"items": {"$ref": "#/$defs/Pay"}}
    pay = {"additionalProperties": {"properties": {"net": {"type": "integer"}}}}
    problem = compile_input({"properties": {"pay": by_email}, "$defs": {"Pay": pay}})
    said = problem({"pay": [{"mina@example.com": {"net": "lots"}}]})
    assert said == '`pay.0.….net`: the value is not of type "integer"'
