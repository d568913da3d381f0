"""Whether a scale table's identifier is about an image. A visit's or a frame's number is no subject's."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath

from aocones.core.errors import InputError

_COUNTED = re.compile(
    r"v|vis|visit|t|tp|timepoint|time|session|sess|ses|exam|fu|followup|up|d|day|w|wk|week|m|mo|month|y|yr|year"
    r"|scan|run|rep|repeat|batch|series|set|site|loc|location|roi|crop|tile|frame|video|vid|ref|page|im|img|image"
    r"|n|x|z|ecc|deg|fov|od|os|eye|confocal|split|det|avg"
)
"""Words after which a number counts something other than subjects."""
_SUBJECT_WORD = re.compile(r"s|p|id|pt|pat|sub|subj|subject|patient|participant|case|control")
_INITIALS = re.compile(r"[A-Z]{1,4}")
"""The initials of a laboratory or a study, as in JC_0616."""
_DATE = re.compile(
    r"(?<!\d)((19|20)\d\d([-_.]?)[01]\d\3[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.](19|20)\d\d)(?!\d)|(?<![\d_])\d\.\d+"
)
"""A date, or a decimal such as an eccentricity."""
_MOST_COUNTER_DIGITS = 3
"""Visits and folders are numbered with no more. A longer number is taken to be a subject's wherever it stands."""


def words_of(name: str) -> str:
    """The name's letters and digits in lower case, with a space on each side of every word."""
    return " " + " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())) + " "


@dataclass(frozen=True)
class Identifier:
    """What a row of a scale table says that it is about."""

    words: str
    """The identifier's text, as `words_of` gives it."""
    eye: str | None = None
    """OD or OS, if the table has a column for it."""

    def narrows(self, other: Identifier) -> bool:
        """Whether it is `other` and more, as JC_101_OD is JC_101."""
        return self.words != other.words and other.words in self.words


class ImageNames:
    """What an image is called: by paths from the input down, and by a manifest's subject and eye."""

    def __init__(self, paths: tuple[str, ...], subject: str, eye: str | None) -> None:
        self._paths, self._subject = paths, words_of(subject)
        self._words = "|".join([*map(words_of, paths), self._subject])
        self._eyes = [eye] if eye else [each for each in ("OD", "OS") if words_of(each) in self._words]

    def hold(self, identifier: Identifier) -> bool:
        """Whether it stands in these names as whole words, and if it is a number, where a subject's could."""
        if identifier.eye and self._eyes and identifier.eye not in self._eyes:
            return False
        numbers = identifier.words.split()
        if not all(map(str.isdigit, numbers)):
            return identifier.words in self._words
        if self._subject.strip():
            # Excel drops the zeros in front of a number.
            own = [word.lstrip("0") for word in self._subject.split() if word.isdigit()]
            if own == [number.lstrip("0") for number in numbers]:
                return True
            if len("".join(numbers)) <= _MOST_COUNTER_DIGITS:
                return False
        return identifier.words in self._words and any(_numbers_a_subject(numbers[0], path) for path in self._paths)


def _numbers_a_subject(number: str, path: str) -> bool:
    labelled, bare = _subject_numbers(path)
    if labelled or number not in bare:
        return number in labelled
    short = {each for each in bare if len(each) <= _MOST_COUNTER_DIGITS}
    if number in short and len(short) > 1:
        raise InputError(
            f"it is unclear whether {number} in {path!r} numbers the subject of the scale table's row, or a visit or "
            "an image; name the subject in a manifest"
        )
    return True


def _subject_numbers(path: str) -> tuple[set[str], set[str]]:
    """Those that a word or initials mark as a subject's, and those that only stand where a subject's could."""
    labelled, bare = set(), set()
    for part in PurePosixPath(path).parts:
        words = re.findall(r"[^\W\d_]+|\d+", _DATE.sub(" ", unicodedata.normalize("NFKC", part)))
        for before, word in zip(["", *words], words, strict=False):
            if not word.isdigit() or _COUNTED.fullmatch(before.casefold()):
                continue
            if _SUBJECT_WORD.fullmatch(before.casefold()) or _INITIALS.fullmatch(before):
                labelled.add(word)
                break
            if not before or len(word) > _MOST_COUNTER_DIGITS:
                bare.add(word)
                break
    return labelled, bare
