"""What a server tells an agent, and a chat bot, about who must answer."""

import json

from tests.approval.test_several_people import POLICY
from tests.server.serving import serving
from tests.server.test_operating import SECRET, receiver

__all__ = ["receiver"]


def test_the_agent_is_told_the_role_and_the_webhook_the_people(workspace, receiver):
    workspace.write("sayso.yaml", POLICY)
    workspace.relate("user:kim member group:fin")
    env = {"SAYSO_WEBHOOK_URL": receiver.url, "SAYSO_WEBHOOK_SECRET": SECRET}
    with serving(workspace, env=env) as server:
        run = server.gate().start("dana", "assistant")
        for ask in (
            lambda: run.authorize("pay.set", {}),
            lambda: run.request_exception("freeze", "a"),
        ):
            held = ask()
            link = f"{server.url}/requests/{held.request}"
            assert f"role `finance`, other than dana. They answer at {link}." in held.message
            assert json.loads(receiver.received.get(timeout=90)[1])["data"]["approvers"] == {
                "needed": 2,
                "people": ["kim", "pat", "sam"],
                "complete": True,
                "roles": ["finance"],
                "relations": [],
            }
