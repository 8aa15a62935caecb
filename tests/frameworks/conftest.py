import pytest

from tests.frameworks.drivers import DRIVERS


@pytest.fixture(params=DRIVERS, ids=lambda driver: driver.__name__)
def framework(request):
    return request.param


@pytest.fixture
def gate(hr):
    hr.edit_policy("evaluation.search:\n", "evaluation.search:\n    tools: [search_evaluations]\n")
    with hr.gate() as opened:
        yield opened


@pytest.fixture
def run(gate):
    with gate.start(user="dana", agent="assistant") as started:
        yield started


@pytest.fixture
def app(framework, gate, run):
    return framework(gate)
