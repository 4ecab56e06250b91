"""AES's S-box from its definition in FIPS 197, so that no table is shared with the library."""

import numpy as np


def _substitution_box():
    powers = [1]  # of 3, which generates GF(2^8)
    for _ in range(254):
        last = powers[-1]
        powers.append(last ^ last << 1 ^ (0x11B if last & 0x80 else 0))
    inverse = np.zeros(256, int)
    inverse[powers] = [powers[-exponent] for exponent in range(255)]
    rotations = [(inverse << shift | inverse >> 8 - shift) & 0xFF for shift in range(5)]
    return np.bitwise_xor.reduce(rotations) ^ 0x63


SBOX = _substitution_box()
WEIGHT = np.array([value.bit_count() for value in range(256)])
