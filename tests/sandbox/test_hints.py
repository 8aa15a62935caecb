"""What is taken for a secret variable, and what a failed command's output is taken to mean."""

import pytest

from sayso.sandbox.environment import is_secret_variable
from sayso.sandbox.hints import explain

HINTS = {
    "curl: (6) Could not resolve host: example.com": "SAYSO_SANDBOX=online",
    "Error: getaddrinfo EAI_AGAIN registry.test": "SAYSO_SANDBOX=online",
    "psycopg.OperationalError: connection failed: Connection refused": "ports: [NUMBER]",
    "PermissionError: [Errno 13] Permission denied: 'api/.env.test'": '["api/.env.test"]',
    "node: .env: not found": '[".env"]',
    "KeyError: 'STRIPE_API_KEY'": '["STRIPE_API_KEY"]',
    "  _socket.socket.__init__(self, family)\nPermissionError: [Errno 1] No": "or sockets",
    "Error: listen EPERM: operation not permitted /tmp/tsx-0/1.pipe": "or sockets",
    "npm error code E401 Unauthorized": "secrets: [NAME]",
    "OSError: [Errno 30] Read-only file system: '/opt/x'": "write: [FOLDER]",
    "cat: /home/mina/notes/a.txt: No such file or directory": "read: [FOLDER]",
}


@pytest.mark.parametrize("output", HINTS)
def test_a_failure_of_the_sandboxs_making_is_explained(output):
    assert HINTS[output] in explain("offline", output)


@pytest.mark.parametrize(
    "output",
    [
        "FAILED test_token.py::test_key - assert 1 == 2",
        "cat: missing.txt: No such file or directory",
        "KeyError: 'USER_NAME'",
        "TypeError: process.env.PORT is undefined",
    ],
)
def test_any_other_failure_is_not(output):
    assert explain("offline", output) == ""


@pytest.mark.parametrize(
    "name, value, secret",
    [
        ("GH_TOKEN", "x", True),
        ("AWS_SECRET_ACCESS_KEY", "x", True),
        ("PGPASSWORD", "x", True),
        ("SAYSO_KEY", "x", True),
        ("SAYSO_RUN", "x", True),
        ("npm_config__auth", "x", True),
        ("REDIS_URL", "redis://:hunter2@cache.test", True),
        ("ANYTHING", "ghp_" + "a1" * 18, True),
        ("REDIS_URL", "redis://localhost:6379", False),
        ("PWD", "/work", False),
        ("TOKENIZERS_PARALLELISM", "false", False),
        ("GIT_AUTHOR_NAME", "Mina", False),
    ],
)
def test_secret_variables(name, value, secret):
    assert is_secret_variable(name, value) is secret
