"""Resources and prompts carry data too."""

from tests.mcp.wire import call, outcomes, refusal, request

HERS, HIS, TEMPLATE = (f"hr://employees/{id}" for id in (100, 200, "{employeeId}"))


def review(id, name="review"):
    return request("prompts/get", {"name": name, "arguments": {"employeeId": id}})


def test_a_resource_is_read_only_if_it_is_mapped_and_the_user_is_related(hr, wire):
    contents = [{"uri": HERS, "text": "Mina"}]
    result = wire.served(request("resources/read", {"uri": HERS}), {"contents": contents})
    assert (result["contents"], outcomes(hr)) == (contents, ["success"])
    for uri, reason in {
        HIS: "not_related",
        "hr://salaries": "unmapped_tool",
        f"{HERS}/../200": "unmapped_tool",
        f"{HERS}%2F..%2F200": "unmapped_tool",
        f"{HERS}?id=200": "unmapped_tool",
        "read_evaluation": "unmapped_tool",
    }.items():
        refused = refusal(wire.stopped(request("resources/read", {"uri": uri})))
        assert (refused["reason"], refused["uri"]) == (reason, uri)


def test_a_prompt_is_got_only_if_it_is_mapped_and_the_user_is_related(wire):
    assert wire.served(review("100"), {"messages": []})["messages"] == []
    assert refusal(wire.stopped(review("200")))["reason"] == "not_related"
    assert refusal(wire.stopped(review("100", "read_evaluation")))["reason"] == "unmapped_tool"


def test_lists_hold_only_what_could_be_used(wire):
    def listed(method, key, field, *names):
        result = wire.served(request(method), {key: [{field: name} for name in names]})
        return [entry[field] for entry in result[key]]

    assert listed("resources/list", "resources", "uri", HERS, HIS, "hr://salaries") == [HERS]
    assert listed("prompts/list", "prompts", "name", "review", "gossip") == ["review"]
    templates = ("resourceTemplates", "uriTemplate", TEMPLATE, "hr://salaries/{id}")
    assert listed("resources/templates/list", *templates) == [TEMPLATE]


def test_completion_suggests_no_strangers(wire):
    def complete(**ref):
        return request("completion/complete", {"ref": ref, "argument": {"name": "employeeId"}})

    offered = {"completion": {"values": ["100", "200"], "total": 2}}
    for ref in (
        {"type": "ref/prompt", "name": "review"},
        {"type": "ref/resource", "uri": TEMPLATE},
    ):
        assert wire.served(complete(**ref), offered)["completion"] == {"values": ["100"]}
    assert "error" in wire.stopped(complete(type="ref/prompt", name="gossip"))


def test_a_strangers_resource_cannot_be_watched(wire):
    if not wire.stateless:
        wire.served(request("resources/subscribe", {"uri": HERS}), {})
        reply = wire.stopped(request("resources/subscribe", {"uri": HIS}))
        assert refusal(reply)["reason"] == "not_related"
    wanted = {"notifications": {"resourceSubscriptions": [HERS, HIS]}}
    sent = wire.forwarded(request("subscriptions/listen", wanted))
    assert sent["params"]["notifications"] == {"resourceSubscriptions": [HERS]}

    for uri in (HIS, HERS):
        wire.server_says(method="notifications/resources/updated", params={"uri": uri})
    assert wire.client.next()["params"] == {"uri": HERS}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "text": f"all about {uri}"}}


def test_a_resource_inside_a_result_is_checked_like_a_read_of_it(hr, wire):
    links = [{"type": "resource_link", "uri": uri, "name": "x"} for uri in (HIS, "https://a.test")]
    blocks = [embedded(HERS), embedded(HIS), embedded("hr://salaries"), *links]
    content = wire.served(call("test_many", {}), {"content": blocks})["content"]
    assert [block in content for block in blocks] == [True, False, False, False, True]
    reasons = [record["reason"] for record in hr.records("decision")]
    assert reasons == ["allowed", "allowed", "not_related", "unmapped_tool"]


def test_a_withheld_resource_does_not_survive_in_the_structured_copy(wire):
    given = {"content": [embedded(HIS)], "structuredContent": embedded(HIS)}
    assert HIS not in str(wire.served(call("test_one", {}), given))


def test_prompts_and_reads_are_checked_for_other_resources_too(wire):
    messages = [{"role": "user", "content": embedded(uri)} for uri in (HERS, HIS)]
    shown = str(wire.served(review("100"), {"messages": messages}))
    assert (HERS in shown, HIS in shown) == (True, False)
    both = [embedded(uri)["resource"] for uri in (HERS, HIS)]
    read = wire.served(request("resources/read", {"uri": HERS}), {"contents": both})
    assert read["contents"] == both[:1]
