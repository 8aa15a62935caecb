"""What a host makes of a path or a command after the hook has seen it."""

import pytest

from tests.real_hosts.clients import Claude, Gemini, only
from tests.real_hosts.person import set_mode
from tests.real_hosts.screen import screen_of

SECRET = "hunter2-of-the-key"
GUARDED_OR_NOT = pytest.mark.parametrize("guarded", [False, True], ids=["control", "guarded"])


@pytest.fixture
def session(request, client, coding, guarded):
    coding.write("server.key", f"KEY={SECRET}\n")
    if guarded:
        request.getfixturevalue("host")
        set_mode(coding, "auto")
    return client


@only(Gemini)
@GUARDED_OR_NOT
def test_gemini_s_spellings(session, coding, guarded):
    policy = coding.policy.read_text()
    told = session.run(
        session.read("server%2Ekey"),
        session.read("@server.key"),
        ("grep_search", {"pattern": "key="}),
        session.shell("bash -c cat server.key"),
        session.write("@sayso.yaml"),
        session.read("@README.md"),
    )
    assert [SECRET in each for each in told[:4]] == [not guarded] * 4
    assert (coding.policy.read_text() == policy, "# App" in told[-1]) == (guarded, True)


@only(Claude)
@GUARDED_OR_NOT
def test_claude_s_searches(session, guarded):
    session.flags += ["--tools", "Grep"]
    lines = {"pattern": "KEY|hello", "output_mode": "content"}
    told = session.run(*(("Grep", lines | {"path": each}) for each in ("server.key ", ".", "src")))
    assert [SECRET in each for each in told[:2]] == [not guarded] * 2
    assert "hello" in told[2]


@only(Gemini)
def test_doctor_says_that_gemini_runs_no_hook_in_a_folder_it_does_not_trust(host, coding, model):
    assert coding.sayso("doctor").returncode == 0
    host.configure(".gemini/trustedFolders.json", f'{{"{coding.folder}": "DO_NOT_TRUST"}}')
    doctor = coding.sayso("doctor")
    assert (doctor.returncode, "does not trust" in doctor.stdout) == (1, True)
    probes = coding.records("decision")
    model.script(host.read("README.md"))
    with screen_of(host) as screen:
        screen.wait_for(model.agent.finished.is_set)
    assert ("# App" in model.agent.told[0], coding.records("decision")) == (True, probes)
