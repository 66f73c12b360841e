"""Whether a command passed, above all where its exit code is hidden."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.learning.commands import checks_in, covers, unreported
from afterword.learning.skills.lines import parts_of, with_blanks
from afterword.learning.turns import Step
from afterword.learning.verdicts import has_passed
from afterword.model import Tool


def verdict(command, output, status="ok", code=0, **arguments):
    tool = Tool("Bash", "shell", {"command": command, **arguments}, output, status, code)
    return has_passed(Step(1, "k", 1, 0, "Bash", "shell", status, None, None, ([], tool)))


@pytest.mark.parametrize("hiding", ["{} 2>&1 | tail -5", "{} || true", "{}; echo", "bash -c '{} | head'"])
@pytest.mark.parametrize(
    ("command", "output", "passed"),
    [
        ("npx tsc --noEmit", "a.ts(1,2): error TS2322: Type", False),
        ("npx tsc --noEmit", "", True),
        ("npm run lint", "\n> shop@1.0.0 lint\n> eslint .\n", True),
        ("mvn clean verify", "[INFO] BUILD FAILURE", False),
        ("mvn test", "[INFO] BUILD SUCCESS", True),
        ("bundle exec rspec", "5 examples, 2 failures", False),
        ("bundle exec rspec", "5 examples, 0 failures", True),
        ("pytest", "=== 3 passed, 1 error in 1s ===", False),
        ("pytest", "Error: logged by a test\n\x1b[32m3 passed\x1b[0m", True),
        ("pytest", "sh: pytest: command not found", False),
        ("pytest", "collecting", None),
        ("pytest", "", None),
        ("go test ./...", "?   \tapp\t[no test files]", None),
        ("go test ./...", "?   \tapp\t[no test files]\nok  \tapp/cart\t0.01s", True),
        ("go build ./...", "./a.go:3:1: undefined: x", False),
        ("docker compose exec -T web pytest", "1 failed", False),
        ("./upload.sh", "Error: no jar found", False),
        ("./upload.sh", "sending", None),
    ],
)
def test_with_the_exit_code_hidden_the_output_decides(hiding, command, output, passed):
    assert verdict(hiding.format(command), output) is passed


@pytest.mark.parametrize(
    ("command", "output", "passed"),
    [
        ("cd a; pytest", "", True),
        ("pytest && git log | head", "", True),
        ("set -o pipefail; pytest | tail", "", True),
        ("set -e\npytest\necho done", "", True),
        ("pytest || exit 1", "", True),
        ("pytest -k 'a|b'", "", True),
        ("pytest; echo exit=$?", "exit=0", True),
        ("pytest; echo exit=$?", "exit=2", False),
        ("npm test &", "", None),
        ("tsc &", "", None),
        ("tsc | grep cart", "", None),
        ("tsc > log; echo", "", None),
        ("go test ./...", "?   \tapp\t[no test files]", None),
    ],
)
def test_whose_exit_code_it_is(command, output, passed):
    assert verdict(command, output) is passed


def test_starting_in_the_background_is_no_pass():
    assert verdict("npm test", "Started", run_in_background=True) is None


def test_a_filter_that_finds_nothing_is_no_failure():
    assert verdict("pytest | grep FAILED", "", "failed", 1) is None


@pytest.mark.parametrize(
    ("command", "checks"),
    [
        ("docker compose exec web pytest", ("test",)),
        ("docker-compose run --rm -e CI=1 web sh -c 'npm run lint'", ("lint",)),
        ("kubectl exec web -c app -- go test ./...", ("test",)),
        ("docker exec pytest ls", ()),
    ],
)
def test_checks_in_a_container(command, checks):
    assert checks_in(command) == checks


@given(
    st.lists(st.sampled_from([*"()'\"\\;|&<>#= \n", "sh -c ", "sudo -u", "docker run ", "pytest ", "<<A"]))
)
def test_any_line_can_be_read_and_is_shown_unchanged(parts):
    line = "".join(parts)
    unreported(line)
    assert covers(line, line, "test")
    assert all(part.text in line for part in parts_of(line))
    assert with_blanks(line, [line, line]) == line
