"""Weather in words: the captions that diffusion learns from, and what a prompt asks for."""

import re
from itertools import permutations, product
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from pipeline.store.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

Grade = Literal["light", "moderate", "heavy"]
Named = tuple[tuple[str, Grade], ...]
"""Each kind of weather in a mixture, with its grade."""

STRENGTHS: dict[Grade, tuple[float, float]] = {
    "light": (0, 0.35),
    "moderate": (0.35, 0.7),
    "heavy": (0.7, 1),
}
KIND_WORDS = {
    "fog": ("fog", "mist"),
    "haze": ("haze", "smog"),
    "smoke": ("smoke", "wildfire smoke"),
    "rain": ("rain", "rainfall"),
    "snow": ("snow", "snowfall"),
}
GRADE_WORDS: dict[Grade, tuple[str, ...]] = {
    "light": ("light", "thin", "slight"),
    "moderate": ("moderate", "medium", ""),
    "heavy": ("heavy", "thick", "dense", "severe"),
}
TEMPLATES = (
    "An aircraft is landing in {}",
    "An aircraft is landing in {}.",
    "{}",
    "A runway seen through {}",
    "Final approach to the airport in {}",
    "A plane comes in to land during {}",
    "There is {} over the airfield",
)
JOINS = (" and ", " and ", " with ", ", ")
WORDINGS_OF_ONE, WORDINGS_OF_TWO = 20, 4

_KINDS = {word: kind for kind, words in KIND_WORDS.items() for word in words}
_GRADES = {word: grade for grade, words in GRADE_WORDS.items() for word in words}
_PHRASE = re.compile(rf"\b(?:({'|'.join(filter(None, _GRADES))})\s+)?({'|'.join(_KINDS)})\b")
_NEGATION = re.compile(r"\b(no|not|without|free)\b")


class Embedded(NamedTuple):
    texts: list[str]
    words: Tensor
    """(texts, tokens, width), from the text encoder."""


def grade_of(strength: float) -> Grade:
    return next(grade for grade, (_, most) in STRENGTHS.items() if strength <= most)


def read_prompt(prompt: str) -> Named:
    """What labels its frames. The network reads the words themselves, through its text encoder."""
    text = " ".join(prompt.lower().split())
    named = {_KINDS[word]: _GRADES[grade] for grade, word in _PHRASE.findall(text)}
    if not 1 <= len(named) <= 2 or _NEGATION.search(text):
        raise InputError(
            f"'{prompt}' should name one or two of {', '.join(KIND_WORDS)}, each after "
            f"{', '.join(STRENGTHS)} or none of these, and nothing that is absent"
        )
    return tuple(named.items())


def captions() -> list[str]:
    """Several wordings of every kind and every pair of kinds, at every grade. Always the same."""
    rng = np.random.default_rng(0)

    def worded(kinds: tuple[str, ...], grades: tuple[Grade, ...], is_plain: bool) -> str:
        def pick(words: tuple[str, ...]) -> str:
            return words[0 if is_plain or rng.random() < 0.3 else rng.integers(len(words))]

        phrases = (
            f"{pick(GRADE_WORDS[grade])} {pick(KIND_WORDS[kind])}".strip()
            for kind, grade in zip(kinds, grades, strict=True)
        )
        return pick(TEMPLATES).format(pick(JOINS).join(phrases))

    return [
        worded(kinds, grades, number == 0)
        for size, wordings in ((1, WORDINGS_OF_ONE), (2, WORDINGS_OF_TWO))
        for kinds in permutations(KIND_WORDS, size)
        for grades in product(STRENGTHS, repeat=size)
        for number in range(wordings)
    ]
