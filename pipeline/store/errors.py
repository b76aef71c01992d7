"""The error that a user can put right, and how a command shows it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A fault in a file or a setting. The message names which, and the fix."""


# What reading a parsed document raises when it is not laid out as its format says.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the process with one line, not a traceback, when the input is at fault."""
    try:
        yield
    except (InputError, OSError) as error:
        print(f"error: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        sys.exit(1)


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    """Escape control characters, so that a file's name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Name the setting or file behind an error that lower code raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error
