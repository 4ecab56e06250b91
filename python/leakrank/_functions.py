"""A target that is a function of the texts and a guess, turned into a table and its columns."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .results import Array

LONGEST_SIDE = 4096


def _values(function: Callable[[Any, int], Any], texts: Sequence[Array], guess: int) -> Array:
    """As (traces of all the sets, subkeys)."""
    parts = []
    for each in texts:
        view = each.view()
        view.flags.writeable = False  # an edit would reach the next guess, and the user's array
        values = np.asarray(function(view, guess))
        if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or len(values) != len(each):
            raise ValueError(
                f"target: gave {values.dtype} of the shape {values.shape} for guess {guess}, but "
                f"must give numbers, with a row for each of the {len(each)} traces and a column "
                "for each subkey"
            )
        if not np.isfinite(values).all():
            raise ValueError(f"target: gave NaN or infinity for guess {guess}")
        parts.append(values.reshape(len(each), -1))
    return np.concatenate(parts)


def tabulate(
    function: Callable[[Any, int], Any], texts: Sequence[Array], guesses: int
) -> tuple[Array, list[Array]]:
    """Gives the table, and for each set the column that each trace and subkey takes.

    Entries share a column for as long as every guess gives them the same value.
    """
    if not 2 <= operator.index(guesses) <= LONGEST_SIDE:
        raise ValueError(f"guesses: is {guesses}, but must be from 2 to {LONGEST_SIDE}")
    shape = _values(function, texts, 0).shape
    columns = np.zeros(shape[0] * shape[1], np.intp)
    examples = np.zeros(1, np.intp)  # an entry of each column
    table = np.empty((guesses, 1))
    for guess in range(guesses):
        values = _values(function, texts, guess)
        if values.shape != shape:
            raise ValueError(
                f"target: gave the shape {shape}, but {values.shape} for guess {guess}"
            )
        flat = values.ravel()
        if (flat[examples][columns] != flat).any():
            codes = np.unique(flat, return_inverse=True)[1]
            _, examples, finer = np.unique(
                codes * LONGEST_SIDE + columns, return_index=True, return_inverse=True
            )
            if len(examples) > LONGEST_SIDE:
                raise ValueError(
                    f"target: tells over {LONGEST_SIDE} kinds of text apart, which is the limit "
                    "for all subkeys together; attack fewer subkeys at a time"
                )
            earlier, table = table[:guess, columns[examples]], np.empty((guesses, len(examples)))
            table[:guess], columns = earlier, finer
        table[guess] = flat[examples]
    if len(examples) == 1:
        raise ValueError("target: gives the same value for every text")
    ends = np.cumsum([len(each) for each in texts])
    return table, np.split(columns.astype(np.uint16).reshape(shape), ends[:-1])
