"""A host changes a path after the hook has seen it, or searches below it."""

import pytest

from tests.hooks.support import InProcess, decisions

ASKS, DENIED, ALLOWED = "needs_approval", "policy_denied", "allowed"


@pytest.fixture
def reason(trusted):
    assert trusted.as_person("mode", "auto")[0] == 0

    def of(name, tool, arguments):
        InProcess(name, trusted).tool(tool, arguments)
        return decisions(trusted)[-1]["reason"]

    return of


def test_every_reading_of_a_path_is_judged(reason, trusted):
    trusted.write("server.key", "secret\n")
    write, grep = {"content": ""}, {"pattern": ".", "output_mode": "content"}
    cases = [
        ("gemini", "write_file", write | {"file_path": "@sayso.yaml"}, DENIED),
        ("gemini", "write_file", write | {"file_path": "@/sayso.yaml"}, DENIED),
        ("gemini", "write_file", write | {"file_path": "@\\sayso%2eyaml"}, DENIED),
        ("gemini", "write_file", write | {"file_path": "src%2F..%2Fsayso.yaml"}, DENIED),
        ("gemini", "write_file", write | {"file_path": "%2Fsayso.yaml"}, DENIED),
        ("gemini", "replace", {"file_path": "sayso%252Eyaml", "old_string": ""}, DENIED),
        ("gemini", "write_file", write | {"file_path": "@types/a%20b.d.ts"}, ALLOWED),
        ("gemini", "write_file", write | {"file_path": "100%.txt"}, ALLOWED),
        ("gemini", "read_file", {"file_path": "server%2Ekey"}, ASKS),
        ("gemini", "read_file", {"file_path": f"{trusted.folder}/server.%6Bey"}, ASKS),
        ("gemini", "read_file", {"file_path": "@.env"}, ASKS),
        ("gemini", "read_file", {"file_path": "@README.md"}, ALLOWED),
        ("gemini", "grep_search", {"pattern": ".", "dir_path": "server%2Ekey"}, ASKS),
        ("gemini", "glob", {"pattern": "*", "dir_path": "%2E%2E"}, ASKS),
        ("gemini", "read_many_files", {"include": ["src\\.env"]}, ASKS),
        ("claude", "Grep", grep | {"path": "server.key "}, ASKS),
        ("claude", "Grep", grep | {"path": "\ufeffserver.key\xa0"}, ASKS),
        ("claude", "Grep", grep | {"path": " src "}, ALLOWED),
        ("claude", "Glob", {"pattern": "*", "path": " /etc"}, ASKS),
        ("claude", "NotebookEdit", {"notebook_path": "sayso.yaml\n"}, DENIED),
    ]
    assert [(*case[:3], reason(*case[:3])) for case in cases] == cases


def test_a_search_tool_is_judged_by_the_files_that_it_would_print(reason, trusted):
    trusted.write("deploy/server.key", "API_KEY=1\n")
    trusted.write("local/.env", "API_KEY=2\n")
    trusted.write(".gitignore", "local\n")
    names = {"pattern": "API_KEY"}
    lines = names | {"output_mode": "content"}
    cases = [
        ("claude", "Grep", lines, ASKS),
        ("claude", "Grep", names, ALLOWED),
        ("claude", "Grep", lines | {"path": "src"}, ALLOWED),
        ("claude", "Grep", lines | {"path": "deploy "}, ASKS),
        ("claude", "Grep", lines | {"glob": "*.py,*.md"}, ALLOWED),
        ("claude", "Grep", lines | {"glob": "*.py server*"}, ASKS),
        ("claude", "Grep", lines | {"pattern": "hello"}, ALLOWED),
        ("claude", "Grep", lines | {"pattern": "api_key", "-i": True}, ASKS),
        ("gemini", "grep_search", {"pattern": "api_key"}, ASKS),
        ("gemini", "grep_search", names | {"names_only": True}, ALLOWED),
        ("gemini", "grep_search", names | {"include_pattern": "*.py"}, ALLOWED),
        ("gemini", "grep_search", names | {"dir_path": "local", "no_ignore": True}, ASKS),
        ("gemini", "read_many_files", {"include": ["DEPLOY/**"]}, ASKS),
        ("gemini", "read_many_files", {"include": ["**/*"]}, ASKS),
        ("gemini", "read_many_files", {"include": ["**/*.py", "README.md"]}, ALLOWED),
    ]
    assert [(*case[:3], reason(*case[:3])) for case in cases] == cases


def test_gemini_s_folder_for_a_command_is_taken_before_any_link(reason, trusted):
    (trusted.folder / "deep").symlink_to(trusted.write("src/a/b/c", "").parent)
    command = {"command": "echo x > sayso.yaml", "dir_path": "deep/.."}
    assert reason("gemini", "run_shell_command", command) == DENIED


def test_a_command_that_gemini_would_unwrap_into_another_is_refused(gemini):
    changed = ("bash -c cat .env", " /bin/SH -c ls .", "sh -c 'sh -c cat .env'", 'pwsh -c "ls"')
    assert all("takes the shell off" in gemini.shell(each).reason for each in changed)
    assert all(gemini.shell(each).runs for each in ("bash -c 'ls src'", "echo bash -c cat a"))
