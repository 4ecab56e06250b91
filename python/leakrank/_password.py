"""The password meter. Models and lists are immutable once open, so threads share them freely."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from typing import Any

from . import _native
from ._options import JOBS
from ._values import Path

Context = str | Iterable[str | None] | Mapping[Any, str | None] | None


@dataclass(slots=True)
class PasswordStrength:
    """What `check_password` found. It holds no part of the password."""

    score: int  # from 0 to 4
    log10_guesses: float
    accepted: bool | None  # None if no rule was given
    reasons: list[str]
    codes: list[str]  # a stable one for each reason
    suggestions: list[str]  # one for each reason
    log2_lower: float  # of the rank in the five-dimensional model
    log2_upper: float
    log2_best_case: float
    error: str | None  # why it was not rated; the numbers are then 0

    def __bool__(self) -> bool:
        """So that `if check_password(...)` passes only a password that was accepted."""
        return self.accepted is True

    def json(self) -> dict[str, Any]:
        """As `password check --json` prints it for one line."""
        return {"line": 1} | {
            name: value
            for name, value in asdict(self).items()
            if value is not None and not (self.error and name.startswith("log"))
        }


@cache
def _default_model() -> _native.Handle:
    path = os.path.join(os.path.dirname(_native.__file__), "passwords.model")
    return _native.open_password_model(os.fsencode(path))


@lru_cache(maxsize=8)
def _open_version(read: Callable[[bytes], object], path: bytes, *version: int) -> _native.Handle:
    return read(path)


def _open(read: Callable[[bytes], object], path: Path, keyword: str) -> _native.Handle:
    """A file is read again only once it has changed."""
    try:
        facts = os.stat(path)
    except OSError as error:  # the name is left out, as a password may have been given for it
        raise OSError(error.errno, f"{keyword}: {error.strerror}") from None
    version = facts.st_dev, facts.st_ino, facts.st_size, facts.st_ctime_ns
    return _open_version(read, os.fsencode(path), *version)


def _encode(text: object, keyword: str) -> bytes:
    """The library refuses a lone surrogate, where Python's own error would quote the text."""
    if isinstance(text, str):
        return text.encode("utf-8", "surrogatepass")
    if isinstance(text, bytes):
        return text
    raise TypeError(f"{keyword}: give str or bytes, not {type(text).__name__}")


@lru_cache(maxsize=32, typed=True)
def _numbers(min_length: int | None, min_score: int | None) -> tuple[int, int]:
    keywords = {"min_length": min_length, "min_score": min_score}
    return _native.parse_policy(JOBS["password check"].encode(keywords))


def _context(given: Context) -> tuple[bytes, ...]:
    """A form's fields may come by name, and those left blank as None."""
    if given is None:
        return ()
    texts = [given] if isinstance(given, str | bytes) else given
    texts = texts.values() if isinstance(texts, Mapping) else texts
    return tuple(
        [_encode(each, "context").replace(b"\0", b" ") for each in texts if each is not None]
    )


def _banned(given: Path | Iterable[str] | None) -> _native.Handle:
    if given is None:
        return None
    if isinstance(given, str | bytes | os.PathLike):
        return _open(_native.open_banned, given, "banned")
    return _native.open_banned(tuple([_encode(each, "banned") for each in given]))


def check_password(
    password: str | bytes,
    context: Context = None,
    *,
    min_length: int | None = None,
    min_score: int | None = None,
    banned: Path | Iterable[str] | None = None,
    model: Path | None = None,
) -> PasswordStrength:
    """Rates a password and, if any rule is given, accepts or rejects it. It is thread-safe.

    >>> check_password("ada1815", context=["Ada Lovelace"], min_length=15, min_score=3).accepted
    False

    Options:
        context: What an attacker knows: the user's name, e-mail address, the site. Of a
            mapping, the values count. None is skipped.
        min_length: Reject a password of fewer characters.
        min_score: Reject a password of a lower score, from 0 to 4.
        banned: Reject these passwords, or those in this file, which has one a line.
        model: A model from `leakrank password train`, in place of the default one.

    A password that is too long, or is not one line of UTF-8, gets a score of 0 and an `error`.
    """
    try:
        has_rule = min_length is not None or min_score is not None or banned is not None
        fields = _native.check_password(
            _encode(password, "password"),
            _default_model()
            if model is None
            else _open(_native.open_password_model, model, "model"),
            _context(context),
            (*_numbers(min_length, min_score), _banned(banned)) if has_rule else None,
        )
    except BaseException as error:
        # Error reporters record each frame's variables, so ours must not hold a password.
        del password, context, banned
        error.__traceback__ = error.__context__ = None
        raise
    return PasswordStrength(*fields)
