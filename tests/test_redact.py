import random
import re
import string

import pytest

from afterword.config import Settings
from afterword.enrich.redact import Masker
from afterword.enrich.secret_rules import shipped_rules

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
