"""Recovers a secret polynomial's 256 coefficients from ML-KEM's product, on a simulated device.

Each coefficient of the ciphertext is multiplied by one of the secret, modulo 3,329, and the device
leaks the Hamming weight of each product. ML-KEM multiplies pairs of coefficients, so a real device
has two such products for each secret one; either will do.

    python mlkem.py [--traces N] [--noise SIGMA]
"""

import argparse

import numpy as np

import leakrank

Q, COEFFICIENTS = 3329, 256

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--traces", type=int, default=150)
parser.add_argument("--noise", type=float, default=1.0)
arguments = parser.parse_args()

random = np.random.default_rng(1)
secret = random.integers(0, Q, COEFFICIENTS)
ciphertexts = random.integers(0, Q, (arguments.traces, COEFFICIENTS))
weights = np.array([value.bit_count() for value in range(Q)])
traces = weights[secret * ciphertexts % Q] + random.normal(0, arguments.noise, ciphertexts.shape)

guess, text = np.ogrid[:Q, :Q]
result = leakrank.attack(traces, ciphertexts=ciphertexts, key=secret, target=guess * text % Q)
found = np.array([subkey.best for subkey in result["cpa"].subkeys])
print(result.verdict.headline)
print(f"{np.sum(found == secret)} of {COEFFICIENTS} coefficients are right")
