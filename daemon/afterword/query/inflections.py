"""The other forms of an English word. The index is not stemmed, so that a quoted phrase can be exact."""

from afterword.archive.words import tokens_of

_ENDINGS = """
e s es ed d ing ings er ers y ies ied ying ly ely ily al als ally ial ation ations ate ates ated ating ator ators
ion ions ional ment ments ement ements ness iness ful fully ive ives ively ivity ity ities ility ilities le able ably
ible ability ance ances ence ences ency encies ant ants ent ents ently ic ics ical ically ism ous ously
ize izes ized izing izer ization izations
"""
# What the Porter stemmer cannot connect.
_IRREGULAR = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen,
feel felt, find found, fly flew flown flies, forget forgot forgotten, freeze froze frozen, get got gotten,
give gave given, go went gone goes going, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
index indices, keep kept, know knew known, lead led, lose lost, make made, meet met, pay paid, person people,
rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent,
shoot shot, show shown, sing sang sung, sleep slept, speak spoke spoken, spend spent, stick stuck, swim swam,
take took taken, teach taught, tell told, think thought, throw threw thrown, understand understood, wear wore worn,
win won, woman women, write wrote written, add added adding, die died dying, try tried tries
"""
_SHORTEST_STEM = 3
_LONGEST_WORD = 30


def forms_of(word: str) -> list[str]:
    """Sorted, the word among them. Most are not real words, and the index will not have those."""
    if not (word.isascii() and word.isalpha() and len(word) <= _LONGEST_WORD):
        return [word]
    regular = _regular_forms(word)
    for line in _IRREGULAR.split(","):
        if line.split(None, 1)[0] in regular or (word in line and word in line.split()):
            return sorted({*regular, *line.split(), *_regular_forms(line.split()[0])})
    return sorted(regular)


def _regular_forms(word: str) -> set[str]:
    [stem] = tokens_of(word.encode(), stemmed=True)
    if len(stem) < _SHORTEST_STEM:
        return (
            {word, f"{word}s"}
            if len(word) == 2
            else {word, *(f"{stem}{end}" for end in ("e", "es", "ed", "ing"))}
        )
    endings = _ENDINGS.split()
    guesses = [
        stem,
        *(stem + ending for ending in endings),
        *(stem[:-1] + ending for ending in ("y", "ying", "yed")),
    ]
    guesses += [stem + stem[-1] + ending for ending in ("ed", "ing", "er", "ers")]
    stems = tokens_of(" ".join(guesses).encode(), stemmed=True)
    return {word, *(guess for guess, its_stem in zip(guesses, stems, strict=True) if its_stem == stem)}
