"""Whether an MCP tool is still as a person reviewed it."""

from sayso.core.call import Call
from sayso.policy.compiled import Policy


def pin_problem(policy: Policy, call: Call) -> str | None:
    """Only the MCP proxy sees definitions, so a call that comes another way has none."""
    pins = policy.pins
    if pins is None or call.definition is None or (call.tool, call.definition) in pins:
        return None
    if any(name == call.tool for name, _ in pins):
        return "the tool is not as a person reviewed it"
    return "no person has reviewed the tool"
