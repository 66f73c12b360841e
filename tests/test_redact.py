import copy
import random
import re
import string
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword.config import Settings
from afterword.enrich import fingerprints
from afterword.enrich.redact import Masker
from afterword.enrich.secret_rules import shipped_rules
from afterword.errors import SettingsError

ALPHABETS = {
    "": string.ascii_letters + string.digits,
    "x": "0123456789abcdef",
    "U": string.ascii_uppercase + string.digits,
    "d": string.digits,
}
MASKER = Masker(Settings())
EXAMPLES = [(name, example) for name, rule in shipped_rules().items() for example in rule.examples]
COUNTER_EXAMPLES = [example for rule in shipped_rules().values() for example in rule.counter_examples]


def filled(template, seed=0):
    generator = random.Random(seed)
    return re.sub(
        r"‹(\d+)(\w?)›", lambda part: "".join(generator.choices(ALPHABETS[part[2]], k=int(part[1]))), template
    )


def plain_and_masked(name, example):
    text = filled(example)
    return re.sub("[«»]", "", text), re.sub("«[^»]*»", f"[REDACTED:{name}]", text)


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_a_rule_masks_exactly_the_marked_part_of_its_example(name, example):
    plain, masked = plain_and_masked(name, example)
    assert MASKER.text(plain) == masked
    assert MASKER.text(masked) is masked


@pytest.mark.parametrize("example", COUNTER_EXAMPLES)
def test_a_counter_example_is_left_alone(example):
    text = filled(example)
    assert MASKER.text(text) == text


KEY = filled("ghp_‹36›")
SECRET = "[REDACTED:secret]"


def test_every_rule_has_both_kinds_of_example():
    assert all(rule.examples and rule.counter_examples for rule in shipped_rules().values())


@pytest.mark.parametrize(
    "frame",
    ["密钥是{}请用", r"first\n{}\nlast", "\x1b[32m{}\x1b[0m", "q%3D{}", "-{}", "\ud800 {} \0 😀", "TOKEN={}"],
)
def test_a_key_is_found_whatever_it_touches(frame):
    assert MASKER.text(frame.format(KEY)) == frame.format("[REDACTED:github]")


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ({"password": "hunter2", "user": "app"}, {"password": SECRET, "user": "app"}),
        ({"env": {"API_TOKEN": "abc123def"}}, {"env": {"API_TOKEN": SECRET}}),
        ({"token": KEY}, {"token": "[REDACTED:github]"}),
        ({"password": f"my {KEY} 9z"}, {"password": SECRET}),
        ({"password": 482913}, {"password": SECRET}),
        ({"password": ["hunter2"]}, {"password": [SECRET]}),
        ({"blobEncryptionKey": filled("‹43›=")}, {"blobEncryptionKey": SECRET}),
        ({"name": "DB_PASSWORD", "value": "swordfish"}, {"name": "DB_PASSWORD", "value": SECRET}),
        (["login", "--password", "swordfish", "host"], ["login", "--password", SECRET, "host"]),
        ({"Authorization": "Bearer abc123def"}, {"Authorization": "Bearer [REDACTED:authorization]"}),
        ({"cookie": "a=b; sid=abc123def"}, {"cookie": "a=b; sid=[REDACTED:cookie]"}),
        ({KEY: 1, filled("ghp_‹36›", seed=1): 2}, {"[REDACTED:github]": 1, "[REDACTED:github] 1": 2}),
    ],
)
def test_decoded_json_is_masked_by_key_and_by_content(value, masked):
    original = copy.deepcopy(value)
    assert MASKER.value(value) == masked
    assert value == original
    assert MASKER.value(masked) is masked


def test_ordinary_json_comes_back_as_the_same_object():
    value = {
        "max_tokens": 4096,
        "token": "identifier",
        "password": {"type": "string", "required": True},
        "secret": None,
        "pwd": "/home/me",
        "key": filled("‹40x›"),
        "files": ["a.py", 1.5],
    }
    assert MASKER.value(value) is value


@pytest.mark.parametrize(
    ("prompt", "masked"),
    [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a [private] c [private] f"),
        ("a <private>b <private>c</private> d</private> e", "a [private] e"),
        ("a <private>b", "a [private]"),
        ("a </private> b", "a </private> b"),
        (f"<private>a</private> {KEY}", "[private] [REDACTED:github]"),
    ],
)
def test_private_spans_leave_a_prompt(prompt, masked):
    assert MASKER.prompt(prompt) == masked


def test_private_tags_count_only_in_prompts():
    assert MASKER.text("<private>a</private>") == "<private>a</private>"


@pytest.mark.parametrize(
    ("secrets", "text", "masked"),
    [
        ({"staff": r"EMP-\d+"}, "见EMP-12。", "见[REDACTED:staff]。"),
        ({"pin": r"pin (\d+)( now)"}, "pin 1234 now", "pin [REDACTED:pin] now"),
        ({"github": ""}, KEY, KEY),
        ({"github": "octo"}, f"octo {KEY}", f"[REDACTED:github] {KEY}"),
        ({"odd ] name": "abc"}, "abc", "[REDACTED:odd-name]"),
        ({"caps": "[A-Z]{4,}"}, "[REDACTED:jwt] LOUD", "[REDACTED:jwt] [REDACTED:caps]"),
        ({"tail": r"id=(\S+)"}, "id=a[REDACTED:jwt]", "id=[REDACTED:tail][REDACTED:jwt]"),
        ({"wide": "=(.{20})"}, "=" + "a" * 40, "=[REDACTED:wide]" + "a" * 20),
        ({"maybe": "z*"}, "你z好", "你[REDACTED:maybe]好"),
    ],
)
def test_settings_add_replace_and_switch_off_rules(secrets, text, masked):
    masker = Masker(Settings(secrets=secrets))
    assert masker.text(text) == masked
    assert masker.text(masked) is masked


@pytest.mark.parametrize("pattern", ["(hunter2", "(?<=a)hunter2", r"hunter2\C"])
def test_a_bad_pattern_is_named_but_not_quoted(pattern, capfd):
    with pytest.raises(SettingsError, match=r"secrets\.mine") as raised:
        Masker(Settings(secrets={"mine": pattern}))
    assert "hunter2" not in str(raised.value) + capfd.readouterr().err


PIECES = st.one_of(
    st.sampled_from([plain_and_masked(*example)[0] for example in EXAMPLES]),
    st.sampled_from([" ", "\n", '"', "=", "password", "@", SECRET, "<private>", "</private>", "中"]),
    st.text(max_size=4),
)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(PIECES, max_size=8).map("".join))
def test_masking_twice_changes_nothing(text):
    masked = MASKER.prompt(text)
    assert MASKER.prompt(masked) is masked
    fields = MASKER.value({"password": text, "Cookie": text, text: [text]})
    assert MASKER.value(fields) is fields


@settings(derandomize=True, deadline=None, database=None)
@given(st.uuids(), st.binary(min_size=16, max_size=32))
def test_ids_and_hashes_survive(uuid, digest):
    text = f'commit {digest.hex()} "id": "{uuid}" /tmp/{uuid}/key.py sha256:{digest.hex()}'
    assert MASKER.text(text) is text


@pytest.mark.parametrize(
    "unit",
    ["sk-", "token:", "password=", "://a:", ".eyJaaaaaaaaa", "curl ", "<private>", "BEGIN PRIVATE KEY-----"],
)
def test_a_repeated_anchor_takes_linear_time(unit):
    text = unit * (1_000_000 // len(unit))
    started = time.process_time()
    MASKER.prompt(text)
    assert time.process_time() - started < 3


def test_the_masking_fingerprint_follows_rules_settings_and_version(monkeypatch):
    seen = [fingerprints.masking_fingerprint(Settings())]
    assert fingerprints.masking_fingerprint(Settings(tags={"a": ["b"]})) == seen[0]
    seen.append(fingerprints.masking_fingerprint(Settings(secrets={"jwt": ""})))
    monkeypatch.setattr(fingerprints, "MASKING_VERSION", -1)
    seen.append(fingerprints.masking_fingerprint(Settings()))
    monkeypatch.setattr(fingerprints, "shipped_text", lambda *_: "other rules")
    seen.append(fingerprints.masking_fingerprint(Settings()))
    assert len(set(seen)) == 4


def test_fingerprints_load_no_matcher():
    code = "import sys, afterword.enrich.fingerprints; print({'re2', 'ahocorasick_rs'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("value", ["django-insecure-k3j9x0q#w8$(z!m2p7v4", "Xk9{aQ7}zP2mW4"])
def test_a_generated_value_that_looks_like_a_template_by_chance(value):
    assert value not in Masker(Settings()).text(f"DB_PASSWORD='{value}'")
