"""What "always" would save, and how far a saved rule reaches."""

import pytest

from tests.shell.project import Project

PROPOSED = {
    "npm run test -- --watch": ["npm run test*"],
    "npm -s run build": ["npm run build*"],
    "npm install left-pad": ["npm install left-pad*"],
    "npm run": ["npm run"],
    "yarn": ["yarn"],
    "make": ["make"],
    "make test": ["make test*"],
    "git commit -m x": ["git commit*"],
    "git -C src add .": ["git add*"],
    "git stash pop": ["git stash pop*"],
    "kubectl -n dev port-forward api 80": ["kubectl port-forward*"],
    "pytest -q tests": ["pytest*"],
    "curl -s https://example.com/a": ["curl --get example.com*"],
    "cp -r src copy": ["cp -r src copy"],
    "printenv": ["printenv"],
    # Interpreters: a script or a module, never any code.
    "python scripts/seed.py --count 3": ["python scripts/seed.py*"],
    "python -m pytest -x": ["python -m pytest*"],
    "python -m ruff --version": ["python -m ruff --version"],
    "bash scripts/release.sh": ["bash scripts/release.sh*"],
    "psql app -c 'select 1'": ["psql app -c*"],
    "sqlite3 data/app.db .tables": ["sqlite3 data/app.db*"],
    "mongosh --eval 'db.a.find()'": ["mongosh --eval 'db.a.find()'"],
    "python -c 'print(1)'": [],
    "node -e 1": [],
    "perl -pe s/a/b/ README.md": [],
    "python - <<'EOF'\nprint(1)\nEOF": [],
    "bash < scripts/release.sh": [],
    # Wrappers: what they wrap, never the wrapper alone.
    "bash -c 'npm run test'": ["npm run test*"],
    "timeout 60 npm run test": ["npm run test*"],
    "CI=1 nice npm test": ["npm test*"],
    "uv run pytest -x": ["uv run pytest*"],
    "npx tsc --noEmit": ["npx tsc*"],
    "docker exec api pytest -x": ["docker exec api pytest*"],
    "docker run --rm node:22 node -v": ["docker run --rm node:22 node -v"],
    "ssh build uptime": ["ssh --read-only build*"],
    "ssh build make": ["ssh build make"],
    "PYTHONPATH=src pytest": ["PYTHONPATH=src pytest*"],
    # Compound commands: only the parts that needed asking.
    "git status && npm run lint | tail -3; ls": ["npm run lint*"],
    "cd src && npm run lint && npm run test": ["npm run lint*", "npm run test*"],
    "npm test > log.txt": ["npm test*", "log.txt"],
    "cat <<'EOF' > src/new.py\nx\nEOF": ["src/new.py"],
    "npm test && rm log.txt": [],
    "npm test && frobnicate": [],
    # Never.
    "sudo npm test": [],
    "NODE_OPTIONS=--require=./x npm test": [],
    "PATH=bin pytest": [],
    "API_TOKEN=abcd1234 npm test": [],
    "curl -H 'Authorization: Bearer abcdef123456abcdef' https://example.com": [],
    "mysql -phunter2 app -e 'select 1'": [],
    "echo $API_TOKEN": [],
    "git push origin main": [],
}
REACH = [
    ("npm run test*", "npm run test:unit -- -u", True),
    ("npm run test*", "npm run build", False),
    ("npm run test *", "npm run test:unit", False),
    ("npm test", "npm test", True),
    ("npm test", "npm test -- -u", False),
    ("npm test", "npm test $(ls)", False),
    ("py*", "pytest", False),
    ("go*", "gofmt -l .", False),
    ("git commit*", "git commit-tree abc", False),
    ("git c*", "git commit -m x", False),
    ("git commit*", "git -C src commit -m x", True),
    ("git commit*", "git -c core.hooksPath=x commit -m x", False),
    ("pytest*", "/usr/bin/pytest", True),
    ("pytest*", "scripts/pytest", False),
    ("pytest*", "uv run pytest", True),
    ("pytest*", "timeout 9 env NO_COLOR=1 pytest", True),
    ("pytest*", "bash -c 'pytest -x'", True),
    ("pytest*", "NODE_ENV=test pytest", True),
    ("pytest*", "NODE_ENV=production pytest", False),
    ("pytest*", "PYTHONPATH=.. pytest", False),
    ("pytest*", "sudo pytest", False),
    ("pytest*", "uv run --with other pytest", False),
    ("pytest*", "ssh build pytest", False),
    ("pytest*", "docker exec api pytest", False),
    ("pytest*", "pytest > log.txt", False),
    ("pytest*", "pytest ../other-project", False),
    ("pytest*", "cd .. && pytest", False),
    ("pytest*", "pytest -c .env", False),
    ("sudo pytest*", "sudo pytest", False),
    ("LD_PRELOAD=x.so pytest*", "LD_PRELOAD=x.so pytest", False),
    ("python scripts/seed.py*", "python scripts/seed.py -v", True),
    ("python scripts/seed.py*", "python -c 'print(1)' scripts/seed.py", False),
    ("python -m pytest*", "python -m pytest_other", False),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("proposals"))


@pytest.mark.parametrize("command", PROPOSED)
def test_always_proposes_a_narrow_rule(project, command):
    decision = project.check(command)
    proposed = [each.match.removeprefix(f"{project.folder}/") for each in decision.remember]
    assert (decision.verdict, proposed) == ("ask", PROPOSED[command])


def test_a_proposed_rule_covers_the_command_that_it_came_from(tmp_path):
    project = Project(tmp_path)
    asked = {command: project.check(command).remember for command in PROPOSED}
    saved = {
        f"user{number}": (command, [each.match for each in rules])
        for number, (command, rules) in enumerate(asked.items())
        if rules and all(each.operation == "shell.execute" for each in rules)
    }
    project.remember({user: matches for user, (_, matches) in saved.items()})
    for user, (command, _) in saved.items():
        assert project.check(command, user).approval == "RULE_APPROVED", command


def test_how_far_a_rule_reaches(tmp_path):
    project = Project(tmp_path)
    project.remember({f"user{number}": [rule] for number, (rule, _, _) in enumerate(REACH)})
    found = [
        (rule, command, project.check(command, f"user{number}").allowed)
        for number, (rule, command, _) in enumerate(REACH)
    ]
    assert found == REACH
