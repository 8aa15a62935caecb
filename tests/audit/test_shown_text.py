"""Masking hides values and leaves code alone. Shortening keeps a command's end."""

import pytest

from sayso.audit.explain import event_line
from sayso.base.secrets import holds_secret, mask_secrets
from sayso.base.text import shortened
from tests.workspace import shell

CODE = [
    "token = lexer.next()",
    "password = None",
    "const token = await fetchToken();",
    "self.password = password",
    "    token = next_token",
    "token = tokens[0]",
    'api_key = os.environ["API_KEY"]',
    "connect(user=user, password=password)",
    "def login(password: str, token: AccessToken | None = None):",
    "  apiKey: process.env.API_KEY,",
    "token := scanner.Scan()",
    "let kind = Token::Comma,",
    "credentials = {",
]
# What is between the marks is masked.
SECRETS = [
    "password = «hunter»",
    "  password: «correct.horse.battery»",
    "PASSWORD=«my_password» make",
    "Server=db;Password=«hunter»;Port=1",
    "mount -o user=bob,password=«my_password,rw»",
    "User(name=bob, password=«secret»)",
    "\ttoken = «eSpofsncPvZtGZhB»",
    "password = «Xk9fQ»(2)",
    "password: «None4you»",
    "const token = '«lexer.next»';",
    "const token = «ghp_abcdefghijklmnopqrstuvwxyz»;",
    'password: str = "«hunter2»"',
    'token := "«hunter2»"',
    'secret = b"«hunter2»"',
    'token = login(password="«hunter2»")',
]


@pytest.mark.parametrize("line", CODE)
def test_code_is_not_masked(line):
    assert not holds_secret(line)
    assert mask_secrets(f"{line}\n" * 400, lambda _: "?") == f"{line}\n" * 400


@pytest.mark.parametrize("marked", SECRETS)
def test_values_are_masked(marked):
    line = marked.replace("«", "").replace("»", "")
    assert holds_secret(line)
    for times in (1, 400):
        assert mask_secrets(f"{line}\n" * times, "«{}»".format) == f"{marked}\n" * times


@pytest.mark.parametrize("secret", ["--password hunter2hunter2", "ghp_" + "hunter2" * 5])
def test_no_cut_leaves_part_of_a_secret_in_sight(secret):
    for at in range(150):
        text = f"{'a' * at} {secret} {'b' * (150 - at)}"
        assert "ter2" not in mask_secrets(shortened(text, 80), lambda _: "?")


def test_a_heading_keeps_the_end_of_a_command(coding):
    coding.run().authorize(*shell(f"echo {'word ' * 400}&& rm -rf src"))
    [record] = coding.records("decision")
    assert record["summary"].endswith("&& rm -rf src")
    assert event_line(record).endswith("&& rm -rf src")


def test_a_summary_names_what_is_destructive_in_the_part_that_it_leaves_out(coding):
    padding = f"echo {'word ' * 400}"
    decision = coding.run().check(*shell(f"{padding}; rm -rf src; {padding}"))
    assert decision.summary.endswith("[left out: rm -rf src]")


def test_a_list_of_files_names_a_deletion_before_it_counts_the_rest(coding):
    args = {"write": list("abcdefg"), "delete": ["README.md"], "patch": ""}
    assert "delete README.md" in coding.run().check("filesystem.patch", args).summary
