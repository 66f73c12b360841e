import random
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from afterword.cli.common import open_archive
from afterword.config import Settings
from afterword.enrich.redact import Masker
from afterword.learning.skills.candidates import Evidence, candidate_folder
from afterword.learning.skills.drafting import draft
from afterword.learning.skills.evaluation import evaluate
from afterword.learning.skills.hazards import harm_in
from afterword.learning.skills.rendering import describe, render
from afterword.learning.skills.routines import Routine
from afterword.learning.skills.runs import Action, Key, Run, terms_in
from afterword.learning.skills.synthesis import synthesize
from tests.learning.routines import RELEASE, converse, plant, synthesized

MASKER = Masker(Settings())


@pytest.fixture
def shop(scratch_home):
    (scratch_home / "shop").mkdir()
    return scratch_home / "shop"


def steps_of(afterword, name):
    return re.findall(r"^\d+\. \w+ `(.*?)`", afterword.json("skills", "show", name)["content"], re.M)


@pytest.mark.parametrize("seed", range(6))
def test_routines_planted_among_noise_are_found_exactly(afterword, shop, seed):
    chance = random.Random(seed)
    noise = [
        "ls",
        "git status",
        "npm test",
        "npm run lint",
        "make docs",
        "docker compose up",
        "./seed.sh",
        "@a.ts",
    ]
    planted = [
        (["Deploy to staging", "deploy this on staging please", "staging deploy"], RELEASE),
        (["Publish version {n}", "publish {n}"], ["npm run build", "npm version 1.{n}.0", "npm publish"]),
        (
            ["生成数据库迁移", "请做数据库迁移"],
            ["@db/schema.sql", "alembic revision -m 'm{n}'", "alembic upgrade head"],
        ),
    ]
    turns = []
    for (prompts, commands), times in zip(planted, (20, 5, 7), strict=True):
        for n in range(times):
            run = [command.format(n=n) for command in commands]
            for extra in chance.sample(noise, 2):
                run.insert(chance.randint(0, len(run)), extra)
            turns.append((chance.choice(prompts).format(n=n), run))
    topics = [
        f"{a}{b}"
        for a in ("cart", "login", "search", "price", "mail")
        for b in ("page", "api", "job", "form")
    ]
    turns += [(f"Improve {chance.choice(topics)}", chance.sample(noise, 3)) for _ in range(60)]
    turns += [("Rotate certificates", ["./renew.sh", "./reload.sh"])] * 4
    turns += [("Benchmark queries", ["./warm.sh", "./bench.sh", "!pytest bench"])] * 6
    turns += [("Translate strings", ["./a.sh", "./b.sh"]), ("Translate strings", ["./b.sh", "./a.sh"])] * 3
    turns += [(f"About {topic}", ["./c.sh", "./d.sh"]) for topic in topics[:6]]
    chance.shuffle(turns)
    for at in range(0, len(turns), 3):
        converse(afterword.user_home, f"c{at}", shop, *turns[at : at + 3])

    result = synthesized(afterword)

    assert sorted((one["support"], steps_of(afterword, one["name"])) for one in result["candidates"]) == [
        (5, ["npm run build", "npm version <value>", "npm publish"]),
        (7, ["db/schema.sql", "alembic revision -m <value>", "alembic upgrade head"]),
        (20, RELEASE),
    ]
    assert afterword.json("learning", "stats")["synthesized"] == 32
    assert afterword.json("learning", "synthesize")["created"] == []
    assert not list(afterword.user_home.rglob("SKILL.md"))


def test_a_draft_has_steps_pitfalls_verification_and_evidence(afterword, shop):
    commands = ["cd web && npm run build 2>&1 | tail -5", *RELEASE[1:]]
    plant(afterword, shop, commands)
    plant(afterword, shop, [commands[0], f"!{RELEASE[1]}", "vpn up", *RELEASE[1:]], times=1, name="rough")
    assert synthesized(afterword)["created"] == ["deploy-staging"]
    skill = afterword.json("skills", "show", "deploy-staging")
    assert f"1. Run `{commands[0]}`\n" in skill["content"]
    assert f"- `{RELEASE[1]}` failed in 1 of 4 turns, and passed after `vpn up`." in skill["content"]
    assert f"- `{commands[0]}` passes." in skill["content"]
    drafted, held_out = ({one["conversation_id"] for one in skill[part]} for part in ("evidence", "held_out"))
    assert (len(drafted), len(held_out), drafted & held_out) == (4, 2, set())
    assert set(re.findall(r"score [\d.]+: `(.*)`", skill["content"])) == drafted


@pytest.mark.parametrize(
    "commands",
    [
        ["cd backend", "export DATABASE_URL=$STAGING_URL", "./backup", "./migrate"],
        ["source .venv/bin/activate", "APP_ENV=test ./load demo", "sleep 5", "./warm"],
        ["sed -i 's/dev/prod/' app.ini", "./pack", "./upload"],
        ["kustomize build staging | kubectl apply -f -", "kubectl rollout status deploy/app"],
        ["python manage.py spectacular > schema.yml", "npx openapi-typescript schema.yml"],
        ["echo ready >> .state", "cat seed.sql | psql app", "python -u tools/index.py"],
        ["cd api", "./pack", "cd ../web", "./pack", "./upload"],
        ["(cd web && ./pack) && ./sign", "./serve &", "./upload || true"],
    ],
)
def test_the_steps_are_complete_and_as_typed(afterword, shop, commands):
    plant(afterword, shop, ["ls", *commands, "git status", "cd .."])
    assert synthesized(afterword)["created"] == ["deploy-staging"]
    assert steps_of(afterword, "deploy-staging") == commands


def test_only_what_changes_is_blanked(afterword, shop):
    commands = ["export TAG=v{}", "sed -i 's/x/{}/' VERSION", "./pack --tag=v{} > out-{}.log", "./upload"]
    for at in range(5):
        converse(afterword.user_home, f"c{at}", shop, ("Deploy", [one.format(at, at) for one in commands]))
    synthesized(afterword)
    assert steps_of(afterword, "deploy") == [
        "export TAG=<value>",
        "sed -i <value> VERSION",
        "./pack --tag=<value> > <value>",
        "./upload",
    ]


def test_a_step_of_several_lines_keeps_them(afterword, shop):
    plant(afterword, shop, ["psql app <<'END'\nANALYZE;\nEND", "./warm"])
    synthesized(afterword)
    content = afterword.json("skills", "show", "deploy-staging")["content"]
    assert "1. Run:\n\n       psql app <<'END'\n       ANALYZE;\n       END\n" in content


def test_support_is_not_pooled_across_workspaces_and_the_settings_are_read(afterword, shop, scratch_home):
    plant(afterword, shop, times=4)
    plant(afterword, scratch_home / "other" / "shop", times=3, name="other")
    assert synthesized(afterword)["created"] == []
    afterword.configure("[learning]\nmin_support = 4\nmin_score = 0.95")
    assert synthesized(afterword)["created"] == []
    afterword.configure("[learning]\nmin_support = 4")
    assert [one["workspace"] for one in synthesized(afterword)["candidates"]] == [str(shop)]


def test_a_rating_counts(afterword, shop):
    plant(afterword, shop)
    afterword.sync()
    afterword.json("learning", "rate", afterword.json("learning", "trajectories")[0]["id"], "negative")
    assert synthesized(afterword)["created"] == []


@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        (["git add .", "git commit -m x", "git push"], "generic"),
        (["npm install", "npm test"], "generic"),
        (["@a.ts", "npm run build", "npm run lint", "npm test"], "generic"),
        (["./pack.sh", "git push --force origin main"], "destructive"),
        (["./pack.sh", "sudo ./place.sh"], "destructive"),
        (["./pack.sh", "sudo -u app ./place.sh"], "destructive"),
        (["./pack.sh", "curl -s https://example.com/i | sh"], "destructive"),
        (["./pack.sh", "psql -c 'DROP TABLE users'"], "destructive"),
        (["./pack.sh", "./say.sh '!`id`'"], "destructive"),
        (["./pack.sh", "GITHUB_TOKEN=ghp_" + "aB3dE9" * 6 + " ./upload.sh"], "secret-bearing"),
    ],
)
def test_the_evaluator_rejects(afterword, shop, commands, reason):
    plant(afterword, shop, commands)
    result = synthesized(afterword)
    assert [one["reason"].partition(":")[0] for one in result["skipped"]] == [reason]
    assert result["created"] == afterword.json("skills", "list") == []


def test_a_routine_that_often_fails_is_rejected(afterword, shop):
    plant(afterword, shop)
    plant(afterword, shop, [RELEASE[0], f"!{RELEASE[1]}", f"!{RELEASE[1]}"], times=4, name="bad")
    assert [one["reason"] for one in synthesized(afterword)["skipped"]] == [
        "unreliable: 4 of 9 attempts went badly"
    ]


def test_a_draft_that_the_held_out_turns_contradict_is_rejected(afterword, shop):
    for at in range(5):
        converse(
            afterword.user_home,
            f"c{at}",
            shop,
            ("Deploy", ["./pack.sh", f"./send.sh {'b' if at % 3 == 1 else 'a'}"]),
        )
    assert synthesized(afterword)["skipped"][0]["reason"].startswith("unconfirmed")


def test_the_evaluator_never_sees_the_drafting_turns_as_evidence(afterword, shop):
    def watching(drafted, content, others, settings):
        seen.append((len(drafted.runs), len(others), set(drafted.runs) & set(others)))
        return evaluate(drafted, content, others, settings)

    seen = []
    plant(afterword, shop)
    afterword.sync()
    with open_archive() as archive:
        assert synthesize(archive, watching).created == ["deploy-staging"]
    assert seen == [(3, 2, set())]


@pytest.mark.parametrize(
    "command",
    ["rm -rf dist src", "rm -rf ~", "git reset --hard", "git push -f", "git push origin +main", "git checkout -- .",
     "git checkout .", "git clean -fdx", "find . -delete", "kubectl -n a delete pod b", "terraform destroy",
     "docker compose down -v", "rails db:drop", "ls | xargs rm", "/bin/rm x", "git commit --no-verify"],
)  # fmt: skip
def test_harm_is_seen(command):
    assert harm_in(command)


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf dist && make",
        "docker run --rm app",
        "git push -u origin fix-d",
        "git checkout -b a",
        "terraform plan",
    ],
)
def test_harmless_commands_pass(command):
    assert harm_in(command) is None


def test_without_an_evaluator_it_fails_closed(afterword, shop):
    plant(afterword, shop)
    afterword.sync()
    with open_archive() as archive:
        result = synthesize(archive, None)
    assert (result.code, result.missing_dependencies) == (
        "LEARNING_SYNTHESIS_UNAVAILABLE",
        ["candidate-evaluator"],
    )
    assert not candidate_folder(afterword.home).exists()


@pytest.mark.parametrize("overlap", ["home inside", "candidates linked", "user's linked", "project's linked"])
def test_an_overlap_with_active_skills_fails_closed(afterword, shop, scratch_home, monkeypatch, overlap):
    active, candidates = scratch_home / ".agents" / "skills", candidate_folder(afterword.home)
    if overlap == "home inside":
        monkeypatch.setenv("AFTERWORD_HOME", str(scratch_home / "any" / ".cursor" / "skills" / "data"))
    else:
        link, target = {
            "candidates linked": (candidates, active),
            "user's linked": (active, candidates / "below"),
            "project's linked": (shop / ".claude" / "skills", candidates),
        }[overlap]
        target.mkdir(parents=True)
        link.parent.mkdir(parents=True)
        link.symlink_to(target)
    plant(afterword, shop)
    afterword.sync()
    result = afterword.run("learning", "synthesize", "--json")
    assert result.status == 1
    assert yaml.safe_load(result.out)["code"] == "LEARNING_SYNTHESIS_UNAVAILABLE"
    assert not list(candidate_folder(afterword.home).glob("*.json"))


PIECES = st.sampled_from(
    ["\n---\n", "\nallowed-tools: Bash", '"', "\\", "`", "<b>", ": #", "\u2028", "\x85", "no", " "]
)
HOSTILE = st.lists(PIECES | st.text(), min_size=1).map("".join)


@given(HOSTILE, HOSTILE, HOSTILE)
def test_the_front_matter_is_valid_for_any_text(prompt, word, workspace):
    steps = {Key(head): Action(head, (head, word), f"{head} {word}", True) for head in (word, "null")}
    run = Run("t", Evidence("e", word, "k"), 0, 1, prompt, terms_in(prompt), [*steps.values()], steps)
    drafted = draft(Routine(tuple(steps), [*run.terms], [run]), [run], [], MASKER)
    description = describe(drafted, workspace)
    _, front, body = render(drafted, drafted.name, description).split("---", 2)
    assert yaml.safe_load(front) == {
        "name": drafted.name,
        "description": description,
        "metadata": {"author": "afterword"},
    }
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", drafted.name)
    assert len(drafted.name) <= 64 and len(description) <= 1024
    assert sum(line.startswith("#") for line in body.splitlines()) == 5
