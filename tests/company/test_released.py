"""A database of the released version becomes one project of a company's server."""

import json

from sayso import Gate
from sayso.audit.chain import Checkpoint
from sayso.gate.admin import policies
from sayso.gate.admin.keys import find_key
from sayso.gate.admin.rights import rights_in
from sayso.gate.engine.engine import Engine
from sayso.gate.engine.integrity import verify_record
from sayso.gate.home import Home
from sayso.policy.loading import PolicyText
from tests.company.company import READ
from tests.formats.make import FOLDER
from tests.formats.test_formats import kept, project  # noqa: F401 (fixtures)
from tests.workspace import PERSON


def test_once_published_it_keeps_its_keys_runs_and_chain(kept, project):  # noqa: F811
    secrets, home = json.loads((kept / "secrets.json").read_text()), Home(project.store)
    text = PolicyText(f"{FOLDER}/sayso.yaml", (kept / "sayso.yaml").read_text())
    unpublished = home.to_publish("hr", text.path)
    unpublished.clock = project.clock
    policies.publish(unpublished, PERSON, text)
    published = home.published("hr")
    published.clock = project.clock
    assert Gate(Engine(published), wait=0).attach(secrets["run"]).authorize(*READ).allowed
    key = find_key(published, secrets["key"])
    assert key.covers("dana", "assistant") and not rights_in(published, key)
    assert verify_record(published, Checkpoint.parse((kept / "checkpoint.txt").read_text())).ok
