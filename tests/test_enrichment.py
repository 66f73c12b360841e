"""Masking and labels, as they reach the archive."""

import json

import pytest

from tests.support.cursor import answered, asked, prompt, reply, shell, thinking, user_line

KEY = "ghp_" + "Zx81kQ0pLm4Vn7Rt2Yw5Bc9Df3Gh6Js0Ua1E"


def everything(afterword):
    shown = [afterword.json("show", name) for name in afterword.conversations()]
    return json.dumps(shown).encode() + afterword.stored_bytes()


def test_secrets_are_masked_at_every_entrance(afterword, cursor):
    bubbles = [
        prompt(f"use {KEY} <private>my diary</private> ok"),
        thinking(KEY),
        shell(f"export T={KEY}", f"a\n{KEY}"),
    ]
    cursor.save("store", [*bubbles, reply("<private>a tag</private>")], name=f"About {KEY}", subtitle=KEY)
    cursor.transcript("transcript", [user_line(KEY)])
    afterword.spool(asked("hook", "r", f"{KEY} <private>my diary</private>"))
    afterword.spool(answered("hook", "r", KEY))
    afterword.sync()
    kept = everything(afterword).lower()
    assert KEY[4:].lower().encode() not in kept
    assert b"diary" not in kept
    assert afterword.said("store")[0].endswith("] [private] ok")
    assert afterword.said("store")[-1] == "reply: <private>a tag</private>"


def test_a_new_rule_masks_what_is_stored_without_the_editor(afterword, cursor):
    cursor.save(
        "c", [prompt("ticket zq7marker91"), shell("echo zq7marker91", "zq7marker91")], name="zq7marker91"
    )
    afterword.sync()
    keys = [event["key"] for event in afterword.events("c")]
    cursor.close()
    moved = cursor.path.rename(cursor.path.with_suffix(".away"))
    afterword.configure("[secrets]\nticket = 'zq7marker[0-9]+'")
    afterword.sync()
    assert b"marker91" not in everything(afterword)
    assert (afterword.said("c")[0], afterword.found("zq7marker91")) == (
        "prompt: ticket [REDACTED:ticket]",
        [],
    )
    moved.rename(cursor.path)
    for settings in ("[secrets]\nticket = 'zq7marker[0-9]+'", ""):
        afterword.configure(settings)
        afterword.sync("--force")
        assert [event["key"] for event in afterword.events("c")] == keys


def test_a_changed_rule_reclassifies_without_the_editor(afterword, cursor):
    cursor.save("c", [prompt("Fix the invoice total"), reply("Done")])
    afterword.sync()
    assert afterword.conversations()["c"]["tags"] == ["shop", "bug-fix"]
    cursor.close()
    cursor.path.unlink()
    afterword.configure('[projects]\nbilling = ["invoice"]\n[tags]\nmoney = ["total"]\nbug-fix = []')
    assert afterword.sync()["changed_conversations"] == 1
    assert [afterword.conversations()["c"][key] for key in ("project", "tags")] == [
        "billing",
        ["billing", "money"],
    ]


def test_corrections_survive_new_turns_new_rules_and_force(afterword, cursor):
    cursor.save("c0ffee", [prompt("Fix the invoice")])
    afterword.sync()
    afterword.json("tag", "c0f", "urgent", "--project", "账单", "--remove", "bug-fix")
    cursor.save("c0ffee", [prompt("Fix the invoice"), prompt("Deploy it")])
    afterword.configure('[projects]\nbilling = ["invoice"]')
    afterword.sync("--force")
    assert afterword.conversations()["c0ffee"]["tags"] == ["账单", "deployment", "urgent"]
    assert afterword.json("tag", "c0ffee", "--reset")["tags"] == ["billing", "bug-fix", "deployment"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[privacy]\nexlude = []", "privacy.exlude"),
        ('[privacy]\nexclude = "~/x"', "privacy.exclude"),
        ('[privacy]\nexclude = ["clients"]', "privacy.exclude"),
        ('[projects]\nbilling = "invoice"', "projects.billing"),
        ('[mongo]\nlayout = "other"', "mongo.layout"),
        ('[privacy]\nexclude = ["$WORK/acme"]', "variable"),
        ('[privacy]\nexclude = ["~/clients/*/api"]', "pattern"),
        ("[Mongo]", "Mongo"),
        ("[secrets]\nmine = '('", "secrets.mine"),
        ('[sources]\nemacs = ["/x"]', "sources.emacs"),
        ("[privacy\n", "line 1"),
    ],
)
def test_bad_settings_pause_capture_and_name_the_key(afterword, cursor, text, named):
    cursor.save("c", [prompt("wait")])
    afterword.spool(asked("d", "r", "wait"))
    afterword.configure(text)
    outcome = afterword.run("sync")
    assert (outcome.status, named in outcome.err, "config.toml" in outcome.err) == (1, True, True)
    assert named in afterword.run("doctor").out
    afterword.configure("\ufeff[privacy]\r\n\r\nexclude = []\r\n")
    assert afterword.sync()["new_events"] == 2
