"""Keywords, from the library's table of options. It also reads and checks their values."""

from __future__ import annotations

import inspect
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _native
from ._sets import column_source, key_source, set_sources
from ._values import as_key, is_path

Function = TypeVar("Function", bound=Callable[..., Any])


def _whole(value: Any, keyword: str) -> str:
    return str(operator.index(value))


def _rule(value: Any, keyword: str) -> str:
    return value if isinstance(value, str) else _whole(value, keyword)


def _list(value: Any, keyword: str) -> str:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return _rule(value, keyword)
    return ",".join([_rule(item, keyword) for item in value])


def _real(value: Any, keyword: str) -> str:
    return repr(float(value) + 0.0)


def _range(span: Any, keyword: str) -> str:
    if isinstance(span, slice | range) and span.step in (None, 1):
        span = span.start, span.stop
    if isinstance(span, tuple) and len(span) == 2:
        return ":".join(["" if end is None else _whole(end, keyword) for end in span])
    if isinstance(span, str):
        return span
    raise ValueError(f"{keyword}: give (begin, end), or a slice or range without a step")


def _ranges(spans: Any, keyword: str) -> str:
    if isinstance(spans, np.ndarray) and spans.ndim == 2:
        spans = [tuple(row) for row in spans]
    if isinstance(spans, list | tuple) and spans:
        several = [tuple(span) if isinstance(span, list) else span for span in spans]
        if all(isinstance(span, slice | range | tuple | str) for span in several):
            return ",".join([_range(span, keyword) for span in several])
    return _range(spans, keyword)


def _dtype(value: Any, keyword: str) -> str:
    """As NumPy spells it, to which "i8" has 8 bytes and not 8 bits."""
    dtype: np.dtype[Any] = np.dtype(value)
    if not dtype.isnative:
        raise ValueError(f"{keyword}: files are little-endian; give others as a numpy.memmap")
    return dtype.name


def _table(value: Any, keyword: str) -> _native.Source:
    if callable(value):
        raise TypeError("only the target of attack() and snr() may be a function")
    table = np.asarray(value, np.float64)
    return column_source(table if table.ndim == 2 else np.squeeze(table), keyword)


def _path_or(convert: Callable[[Any, str], object]) -> Callable[[Any, str], object]:
    return lambda value, keyword: os.fsencode(value) if is_path(value) else convert(value, keyword)


# For each lr_option_form: its annotation, and how a value becomes text, an array or a set.
FORMS: dict[str, tuple[str, Callable[[Any, str], object]]] = {
    "flag": ("bool", lambda value, _: "true" if value else "false"),
    "whole": ("int", _whole),
    "real": ("float", _real),
    "word": ("str", _rule),
    "choice": ("Literal", _rule),
    "rule": ("str | int", _rule),
    "wholes": ("Iterable[int] | int | str", _list),
    "rules": ("Iterable[str | int] | str | int", _list),
    "range": ("Span", _range),
    "ranges": ("Span | Sequence[Span]", _ranges),
    "bytes": ("Key", _path_or(lambda value, _: as_key(value).hex())),
    "dtype": ("DTypeLike", _dtype),
    "path": ("Path", lambda value, _: os.fsencode(value)),
    "array": ("Path | Data", _path_or(column_source)),
    "key": ("Key | Data", _path_or(key_source)),
    "table": ("NameOrTable", _path_or(_table)),
    "set": ("TraceSet | Path | Data", _path_or(lambda value, _: set_sources(value))),
}


class Option(NamedTuple):
    name: str  # on the command line
    own_keyword: str | None
    form: str
    choices: list[str]
    help: str
    required: bool
    zero_is_default: bool

    @property
    def annotation(self) -> str:
        choices = ", ".join(f'"{choice}"' for choice in self.choices)
        return FORMS[self.form][0] + (f"[{choices}]" if choices else "")


class Job:
    def __init__(self, index: int, name: str, options: Iterable[Option]) -> None:
        self.index, self.name = index, name
        self.options = {each.own_keyword or each.name.replace("-", "_"): each for each in options}
        self._required = [keyword for keyword, each in self.options.items() if each.required]

    def encode(self, keywords: Mapping[str, object]) -> dict[str, object]:
        """As the extension takes them. None stands for the default."""
        for keyword in self._required:
            if keywords.get(keyword) is None:
                raise TypeError(f"{self.name}() needs the keyword argument '{keyword}'")
        encoded = {}
        for keyword, value in keywords.items():
            option = self.options.get(keyword)
            if option is None:
                raise TypeError(f"{self.name}() got an unexpected keyword argument '{keyword}'")
            if value is None or (option.zero_is_default and value == 0):
                continue
            try:
                given = FORMS[option.form][1](value, keyword)
            except TypeError as error:
                raise TypeError(f"{keyword}: {error}") from error
            encoded[option.name] = given.encode() if isinstance(given, str) else given
        return encoded

    def describes(self, function: Function) -> Function:
        """Spells the function's **options out, in its signature and its docstring."""
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options:"]
        for keyword, option in self.options.items():
            if keyword not in signature.parameters:
                kind, empty = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
                default, none = (empty, "") if option.required else (None, " | None")
                annotation = option.annotation + none
                parameters.append(
                    inspect.Parameter(keyword, kind, default=default, annotation=annotation)
                )
                lines.append(f"    {keyword}: {option.help}.")
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = "\n".join(lines)
        return function


JOBS = {
    name: Job(index, name, map(Option._make, rows))
    for index, (name, rows) in enumerate(_native.OPTIONS)
}
