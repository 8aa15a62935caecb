"""P10: a policy that is being rewritten never lets through what both of its versions deny."""

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager

import pytest

from sayso import Gate, PolicyError
from sayso.base import open_writers, whole_file
from sayso.policy.loading import PolicyFile
from sayso.server.policy_reload import ReloadingPolicy
from tests.hooks.support import InProcess
from tests.workspace import CODING_POLICY, shell

DENY = "deny: [{commands: [ls]}]\n"
MODEL = "model\n  schema 1.1\ntype user\n"


@contextmanager
def half_written(path, first, rest, pause=0.2):
    """Another process has written `first` when this yields, and goes on after a pause."""
    script = '{ printf %s "$1"; echo >&3; sleep "$3"; printf %s "$2"; } 3>&1 > "$0"'
    command = ["sh", "-c", script, path, first, rest, str(pause)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        yield


def lists(run):
    return run.check(*shell("ls")).verdict != "deny"


@pytest.fixture
def strict(coding):
    coding.extend_policy(DENY)
    return coding


@pytest.mark.parametrize("first", ["", CODING_POLICY, CODING_POLICY + "# edited\n"])
def test_p10_a_slow_writer_lets_nothing_through(strict, first):
    run = strict.run()
    with half_written(strict.policy, first, DENY if first else CODING_POLICY + DENY):
        assert run.check(*shell("ls")).reason == "policy_denied"


def test_p10_nor_on_the_first_load(strict):
    with half_written(strict.policy, CODING_POLICY, DENY):
        assert PolicyFile(str(strict.policy)).current().denials


def test_p10_nor_in_an_extended_file(coding):
    team = coding.write("team.yaml", "version: 1\n" + DENY)
    coding.edit_policy("extends: coding", "extends: [coding, team.yaml]")
    run = coding.run()
    with half_written(team, "version: 1\n", DENY):
        assert run.check(*shell("ls")).reason == "policy_denied"


def test_p10_nor_in_a_model_file(coding):
    model = coding.write("app.fga", MODEL + "type org\n")
    coding.extend_policy("model_file: app.fga\n")
    with half_written(model, MODEL, "type org\n"):
        assert PolicyFile(str(coding.policy)).current().model.has_type("org")


def test_p10_nor_on_a_server(strict):
    served = ReloadingPolicy(strict.project())
    with half_written(strict.policy, CODING_POLICY, DENY):
        served.refresh()
        served.refresh()
        assert served.current().denials


def test_p10_nor_in_a_hook_before_the_policy_is_accepted(strict):
    host = InProcess("claude", strict)
    assert not host.shell("ls").runs
    with half_written(strict.policy, CODING_POLICY, DENY):
        assert not host.shell("ls").runs
    # git removes a file before it writes the new one.
    strict.policy.unlink()
    writer = threading.Timer(0.05, strict.write, ["sayso.yaml", CODING_POLICY + DENY])
    writer.start()
    assert not host.shell("ls").runs
    writer.join()


@pytest.mark.parametrize(
    "rewrite",
    ["{ cat base; cat deny; } > sayso.yaml", "cat base > sayso.yaml; cat deny >> sayso.yaml"],
)
def test_p10_nor_while_it_is_rewritten_again_and_again(strict, rewrite):
    strict.write("base", CODING_POLICY)
    strict.write("deny", DENY)
    run, answers = strict.run(), []
    loop = f"for i in $(seq 15); do {rewrite}; sleep 0.01; done"
    with subprocess.Popen(["sh", "-c", loop]) as writer:
        while writer.poll() is None:
            answers.append(lists(run))
    assert answers and not any(answers)


@pytest.mark.parametrize("lsof", [False, True])
def test_p10_nor_where_there_are_no_leases(strict, monkeypatch, lsof):
    if lsof and not os.path.exists("/usr/bin/lsof") and not os.path.exists("/usr/sbin/lsof"):
        pytest.skip("lsof is not installed")
    monkeypatch.setattr(open_writers, "_by_lease", lambda path, age: None)
    if lsof:  # it alone must then hold the reader back
        monkeypatch.setattr(whole_file, "_QUIET_IF_WRITERS_ARE_UNSEEN", 0)
        monkeypatch.setattr(whole_file, "PATIENCE", 30)
    else:
        monkeypatch.setattr(open_writers, "_by_lsof", lambda path: False)
    with half_written(strict.policy, CODING_POLICY, DENY, pause=1 if lsof else 0.2):
        assert PolicyFile(str(strict.policy)).current().denials


@pytest.mark.skipif(sys.platform != "linux", reason="only a lease tells at once")
def test_a_writer_that_never_finishes_means_refusal_until_it_closes(coding, monkeypatch):
    run = coding.run()
    monkeypatch.setattr(whole_file, "PATIENCE", 0.05)
    with open(coding.policy, "w") as file:
        file.write(CODING_POLICY + "# more to come\n")
        file.flush()
        assert not lists(run)
        with pytest.raises(PolicyError, match="still being written"):
            coding.gate()
    monkeypatch.undo()
    assert lists(run)


def test_an_edit_takes_effect_on_the_next_call(coding):
    run = coding.run()
    for text, expected in [(DENY, False), (DENY.replace("ls", "rm"), True), (DENY, False)]:
        coding.write("sayso.yaml", CODING_POLICY + text)
        assert lists(run) == expected


def test_a_program_may_keep_its_temporary_policy_open(coding):
    with tempfile.NamedTemporaryFile("w", dir=coding.folder) as file:
        file.write(CODING_POLICY)
        file.flush()
        assert lists(Gate.open(file.name).start("dana", "assistant"))


def test_the_policy_that_was_read_stands_until_its_text_changes(coding):
    source = PolicyFile(str(coding.policy))
    policy = source.current()
    coding.write("sayso.yaml", CODING_POLICY)
    assert source.stands(policy)
    coding.extend_policy(DENY)
    assert not source.stands(policy)
