"""Errors whose messages say what went wrong and what to do.

A message names a setting by its keyword in backquotes, with or without a value. The command shows that as its flag.
"""

from collections.abc import Iterator
from contextlib import contextmanager

NOTE = "Note: "
"""How those of an exception's notes start that are meant for the user."""


class AOConesError(Exception):
    """The base of every error that aocones raises on purpose. Its message names the file or setting, and the cause."""


class InputError(AOConesError):
    """An image, points file or table cannot be used."""


class PairError(InputError):
    """Two images are not a confocal and a split-detector image of the same pixels."""


class SettingsError(AOConesError):
    """The call itself is wrong: a bad value, or settings that contradict each other."""


class ModelError(AOConesError):
    """A model folder is missing, damaged or too new."""


class RegistrationError(AOConesError):
    """Two images cannot be shown to be of the same retina."""


class PoorImageError(RegistrationError):
    """Two images cannot be compared because one of them shows too few cones."""


class OutputError(AOConesError):
    """A result cannot be written."""


@contextmanager
def naming(where: object) -> Iterator[None]:
    """Put `where`, such as a file or a line, in front of any complaint about a value found there."""
    try:
        yield
    except (InputError, SettingsError) as error:
        raise InputError(f"{where}: {error}") from error


@contextmanager
def naming_pair(first: object, second: object) -> Iterator[None]:
    """Put both images in front of any reason why they are no pair."""
    try:
        yield
    except PairError as error:
        raise PairError(f"{first} and {second} are not a pair: {error}") from error
