"""Recovers the first half of an Ascon key from traces of the first round.

Bit j of the first word after that round depends on three bits of the key, so there are 64 subkeys
of 8 guesses. Each key bit is in three of them, which then vote. The file needs the arrays `traces`
and `nonces`, of 16 bytes each.

    python ascon.py ascon.npz
"""

import sys

import numpy as np
from numpy.typing import NDArray

import leakrank

# The linear layer adds these columns to column j. Bits count from the top of the word.
OFFSETS = (0, 36, 45)


def first_word(nonces: NDArray[np.int64], guess: int) -> NDArray[np.uint8]:
    """Each trace's 64 bits, less the terms that no nonce changes. Those only flip the sign."""
    a, b = np.hsplit(np.unpackbits(nonces.astype(np.uint8), axis=1), 2)
    word = np.zeros_like(a)
    for place, offset in enumerate(OFFSETS):
        word ^= np.roll(a ^ (1 - b) if guess >> place & 1 else a, -offset, axis=1)
    return word


with np.load(sys.argv[1]) as file:
    traces, nonces = file["traces"], file["nonces"]
result = leakrank.attack(
    traces, plaintexts=nonces, target=first_word, guesses=8, distinguishers="cpa", search="off"
)

best = np.array([subkey.best for subkey in result["cpa"].subkeys])
votes = np.sum([np.roll(best >> place & 1, offset) for place, offset in enumerate(OFFSETS)], axis=0)
print(np.packbits(votes >= 2).tobytes().hex())
