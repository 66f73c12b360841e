"""Prose, code and terminal output, drawn fresh each time so that it compresses like the real thing."""

import random
import string
import uuid
from collections.abc import Sequence

from benchmarks.synthetic import vocabulary

# In a line template, § is an identifier, ¶ a word, ¤ a number, † a path and ‡ a hash.
_PYTHON = """\
def §(§, §=None):
    def §(self, §: str) -> dict[str, int]:
class §(§):
from §.§ import §
        return self.§.§(§)
        § = §.get("¶", ¤)
    § = [§ for § in § if §.§]
    if not § or len(§) > ¤:
        raise ValueError(f"¶ ¶ ¶: {§}")
    # ¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶
    \"\"\"¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶.\"\"\"
    for §, § in §.items():
        logger.info("¶ ¶ ¶ %%s", §)
    assert §.§ == ¤
        self.§ = §


""".splitlines()
_TYPESCRIPT = """\
import { §, § } from "./¶/¶";
export async function §(§: §): Promise<§> {
  const § = await §.§(§, { ¶: ¤ });
  const [§, §] = useState<§>(null);
  if (§ === undefined || §.length < ¤) {
    throw new Error("¶ ¶ ¶ ¶");
  }
}
  // ¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶
   * ¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶.
  return §.map((§) => §.§);
    §: §.§ ?? "¶",
      <div className="¶-¶" onClick={§}>¶ ¶</div>
  expect(§.§).toBe(¤);


""".splitlines()
_TERMINAL = """\
†::test_§ PASSED [¤]
INFO [§] ¶ ¶ ¶ ¶ ¶ in ¤ms
DEBUG § ¶=¤ ¶=¤ request_id=‡
‡ ¶ ¶ ¶ ¶ ¶ ¶
 M †
†:¤:¤ warning: ¶ ¶ ¶ '§' ¶ ¶
-rw-r--r-- 1 dev dev ¤ †
¶ ¶ ¶ ¶ ¶ ¶ ¶ ¶""".splitlines()
_MATCHES = ["†:¤:" + line for line in _PYTHON + _TYPESCRIPT if len(line) > 4]
_FAILURES = (
    "Traceback (most recent call last):\n  File \"†\", line ¤, in §\n    § = §(§)\nKeyError: '¶'",
    "FAILED †::test_§ - AssertionError: assert ¤ == ¤",
    "ModuleNotFoundError: No module named '¶'",
    "†(¤,¤): error TS2339: Property '§' does not exist on type '§'.",
    "TypeError: Cannot read properties of undefined (reading '§')\n    at § (†:¤:¤)",
    "bash: ¶: command not found",
    "Error: ENOENT: no such file or directory, open '†'",
    "Error: connect ECONNREFUSED 127.0.0.1:¤",
)
_COMMANDS = (
    "pytest -x †",
    "python -m pytest -k §",
    "npm test -- †",
    "npm run build",
    "git status --short",
    "git log --oneline -¤",
    "git diff †",
    "ruff check †",
    "docker compose logs ¶",
    "make ¶",
)
_SLOTS = "§¶¤†‡"
_AS_FORMAT = str.maketrans(dict.fromkeys(_SLOTS, "%s"))
_SENTENCE_ENDS = (". ", ". ", ". ", ". ", ".\n\n", ":\n\n- ", ".\n- ", "? ")
_CHINESE_ENDS = ("。", "。", "，", "，", "，", "。\n\n", "：\n- ", "？")
_STOP_WORDS = 40


class _Lines:
    """Line templates, compiled so that a whole document is filled in by one `%`."""

    def __init__(self, templates: Sequence[str], mean_length: int) -> None:
        self.mean_length = mean_length
        self.forms = [
            (line.translate(_AS_FORMAT), "".join(c for c in line if c in _SLOTS)) for line in templates
        ]


_LINES = {
    "py": _Lines(_PYTHON, 46),
    "ts": _Lines(_TYPESCRIPT, 44),
    "terminal": _Lines(_TERMINAL, 60),
    "matches": _Lines(_MATCHES, 85),
    "failure": _Lines(_FAILURES, 1),
    "command": _Lines(_COMMANDS, 1),
}


class Text:
    """A seeded source of text."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        words = vocabulary.english(rng)
        self._english = vocabulary.zipf_table(words, 1 << 20)
        self._nouns = self._english[self._english.index(words[_STOP_WORDS]) :]
        self._chinese = vocabulary.zipf_table(vocabulary.chinese(rng), 1 << 18)
        self._numbers = [str(int(rng.lognormvariate(3.5, 1.8))) for _ in range(4096)]

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def hex(self, digits: int) -> str:
        return f"{self.rng.getrandbits(digits * 4):0{digits}x}"

    def token(self, length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
        return "".join(self.rng.choices(alphabet, k=length))

    def length(self, mean: int) -> int:
        """Draw a length with a long tail. The factor cancels the log-normal's own mean."""
        return int(mean * 0.607 * self.rng.lognormvariate(0, 1)) + 8

    def identifier(self, language: str) -> str:
        first, *rest = self.rng.choices(self._nouns, k=self.rng.choice((1, 2, 2, 2, 3)))
        return "_".join((first, *rest)) if language == "py" else first + "".join(map(str.capitalize, rest))

    def path(self, language: str) -> str:
        top = self.rng.choice(("src", "src", "lib", "tests"))
        return f"{top}/{self.rng.choice(self._nouns)}/{self.identifier(language)}.{language}"

    def title(self, chinese: bool) -> str:
        if chinese:
            return "".join(self.rng.choices(self._chinese, k=5))
        return " ".join(self.rng.choices(self._nouns, k=4)).capitalize()

    def prose(self, length: int, chinese: bool, mentions: Sequence[str]) -> str:
        """Write about `length` characters of sentences, quoting some of `mentions` as inline code."""
        rng = self.rng
        table, gap, ends = (
            (self._chinese, "", _CHINESE_ENDS) if chinese else (self._english, " ", _SENTENCE_ENDS)
        )
        sentences = []
        while length > 0:
            words = rng.choices(table, k=5 + int(rng.random() * 16))
            words[0] = words[0].capitalize()
            if rng.random() < 0.3:
                words[-2] = f"`{rng.choice(mentions)}`"
            if not chinese and len(words) > 12:
                words[len(words) // 2] += ","
            sentences.append(gap.join(words) + rng.choice(ends))
            length -= len(sentences[-1])
        return "".join(sentences).rstrip("- \n")

    def lines(self, kind: str, length: int, identifiers: Sequence[str], paths: Sequence[str]) -> str:
        """Write about `length` characters of `kind`; at least one line."""
        rng = self.rng
        lines = _LINES[kind]
        forms = rng.choices(lines.forms, k=max(1, length // lines.mean_length))
        slots = "".join([form[1] for form in forms])
        # A real file keeps returning to a few names of its own.
        local = rng.choices(identifiers, k=4 + len(forms) // 2)
        sources = {"§": local, "¶": self._english, "¤": self._numbers, "†": paths}
        draws = {slot: iter(rng.choices(source, k=slots.count(slot))) for slot, source in sources.items()}
        draws["‡"] = (self.hex(rng.choice((7, 12, 40))) for _ in slots)
        return "\n".join([form[0] for form in forms]) % tuple([next(draws[slot]) for slot in slots])

    def secret(self) -> tuple[str, str]:
        """Return a line that leaks a fake credential, and the credential.

        Prefixes are joined here so that secret scanners find nothing in this file.
        """
        upper = string.ascii_uppercase + "234567"
        line, value = self.rng.choice(
            (
                ("GITHUB_TOKEN=%s", "gh" + "p_" + self.token(36)),
                ("aws_access_key_id = %s", "AK" + "IA" + self.token(16, upper)),
                ("STRIPE_KEY=%s", "sk_" + "live_" + self.token(24)),
                ("Authorization: Bearer %s", self.token(48)),
                ("DATABASE_URL=postgres://app:%s@db.example.com/app", self.token(20)),
            )
        )
        return line % value, value
