"""AES, DES and PRESENT in numpy, keeping the registers that a device would leak.

Each takes a key as bytes and a row of bytes for each plaintext, and returns the ciphertexts and,
for each target, a column of intermediate values for each subkey. The functions named `_rounds`
run either way, and return the output and such values for every round.
"""

import numpy as np

from aes import SBOX

PRESENT_SBOX = np.array([int(digit, 16) for digit in "c56b90ad3ef84712"])

DES_BOXES = """
e4d12fb83a6c5907 0f74e2d1a6cb9538 41e8d62bfc973a50 fc8249175b3ea06d
f18e6b34972dc05a 3d47f28ec01a69b5 0e7ba4d158c6932f d8a13f42b67c05e9
a09e63f51dc7b428 d709346a285ecbf1 d6498f30b12c5ae7 1ad069874fe3b52c
7de3069a1285bc4f d8b56f03472c1ae9 a690cb7df13e5284 3f06a1d8945bc72e
2c417ab6853fd0e9 eb2c47d150fa3986 421bad78f9c5630e b8c71e2d6f09a453
c1af92680d34e75b af427c9561de0b38 9ef528c3704a1db6 432c95fabe17608d
4b2ef08d3c975a61 d0b7491ae35c2f86 14bdc37eaf680592 6bd814a7950fe23c
d2846fb1a93e50c7 1fd8a374c56b0e92 7b419ce206adf358 21e74a8dfc90356b
"""
DES_P = "16 7 20 21 29 12 28 17 1 15 23 26 5 18 31 10 2 8 24 14 32 27 3 9 19 13 30 6 22 11 4 25"
DES_PC2 = """14 17 11 24 1 5 3 28 15 6 21 10 23 19 12 4 26 8 16 7 27 20 13 2
41 52 31 37 47 55 30 40 51 45 33 48 44 49 39 56 34 53 46 42 50 36 29 32"""


def _double(values):
    return values << 1 ^ (values >> 7) * 0x11B


def _aes_round_keys(key):
    words = list(np.array(list(key)).reshape(-1, 4))
    length, constant = len(words), 1
    for i in range(length, 4 * (length + 7)):
        word = words[-1]
        if i % length == 0:
            word = SBOX[np.roll(word, -1)] ^ [constant, 0, 0, 0]
            constant = _double(constant)
        elif length == 8 and i % 8 == 4:
            word = SBOX[word]
        words.append(words[-length] ^ word)
    return np.reshape(words, (-1, 16))


def shift_rows(state, by=1):
    grid = state.reshape(-1, 4, 4)
    rows = [np.roll(grid[:, :, row], -by * row, axis=1) for row in range(4)]
    return np.stack(rows, axis=2).reshape(-1, 16)


def _mix_columns(state):
    a, b, c, d = (np.roll(state.reshape(-1, 4, 4), -row, axis=2) for row in range(4))
    return (_double(a ^ b) ^ b ^ c ^ d).reshape(-1, 16)


def aes_rounds(key, texts, decrypts=False):
    """A decryption is the standard's equivalent inverse cipher."""

    def mix(state):
        return _mix_columns(_mix_columns(_mix_columns(state))) if decrypts else _mix_columns(state)

    first, *keys = _aes_round_keys(key)[:: -1 if decrypts else 1]
    box = np.argsort(SBOX) if decrypts else SBOX
    state, rounds = texts ^ first, []
    for number, round_key in enumerate(keys, 1):
        output = box[state]
        after = shift_rows(output, -1 if decrypts else 1)
        if number < len(keys):
            after = mix(after) ^ (mix(round_key) if decrypts else round_key)
        else:
            after = after ^ round_key
        bus = output ^ np.pad(output, ((0, 0), (1, 0)))[:, :16]
        shifted = shift_rows(output, -1 if decrypts else 1)
        rounds.append(
            {
                "aes-shifted-bus-hd": shifted ^ np.pad(shifted, ((0, 0), (1, 0)))[:, :16],
                "aes-add-key": state,
                "aes-sbox": output,
                "aes-sbox-hd": state ^ output,
                "aes-bus-hd": bus,
                "aes-last-round": state,
                "aes-last-round-hd": state ^ after,
            }
        )
        state = after
    return state.astype(np.uint8), rounds


def aes(key, plaintexts):
    first, *middle, last = _aes_round_keys(key)
    state = plaintexts ^ first
    for round_key in middle:
        state = _mix_columns(shift_rows(SBOX[state])) ^ round_key
    ciphertexts = shift_rows(SBOX[state]) ^ last
    return ciphertexts.astype(np.uint8), {
        "aes-sbox": SBOX[plaintexts ^ first],
        "aes-sbox-hd": SBOX[plaintexts ^ first] ^ plaintexts ^ first,
        "aes-last-round": shift_rows(state),
        "aes-last-round-hd": shift_rows(state ^ ciphertexts),
    }


def _numbers(bits, width):
    return bits.reshape(*bits.shape[:-1], -1, width) @ (1 << np.arange(width)[::-1])


def _bits(digits):
    return (digits[..., None] >> [3, 2, 1, 0] & 1).reshape(*digits.shape[:-1], -1)


def _des_pass(key, plaintexts, decrypts):
    boxes = np.array([int(digit, 16) for digit in "".join(DES_BOXES.split())]).reshape(8, 4, 16)
    p, pc2 = (np.array(table.split(), int) - 1 for table in (DES_P, DES_PC2))
    columns = np.arange(64).reshape(8, 8)[::-1].T
    ip = columns[[1, 3, 5, 7, 0, 2, 4, 6]].ravel()
    pc1 = [columns.ravel()[:28], [*columns[[6, 5, 4]].ravel(), *columns[3, 4:]]]
    expansion = (4 * np.arange(8)[:, None] + np.arange(-1, 5)).ravel() % 32

    halves = np.unpackbits(np.array(list(key), np.uint8))[np.array(pc1)]
    left, right = np.hsplit(np.unpackbits(plaintexts, axis=1)[:, ip], 2)
    rounds, round_keys = [], []
    for i in range(16):
        halves = np.roll(halves, -1 if i in (0, 1, 8, 15) else -2, axis=1)
        round_keys.append(halves.ravel()[pc2])
    for round_key in round_keys[:: -1 if decrypts else 1]:
        inputs = _numbers(right[:, expansion] ^ round_key, 6)
        outputs = boxes[np.arange(8), inputs // 32 * 2 + inputs % 2, inputs // 2 % 16]
        before = left
        left, right = right, left ^ _bits(outputs)[:, p]
        flips = _numbers((left ^ right)[:, np.argsort(p)], 4)
        left_flips = _numbers((before ^ left)[:, np.argsort(p)], 4)
        rounds.append({"des-sbox": outputs, "des-round-hd": flips})
        rounds[-1] |= {"des-last-round": outputs, "des-last-round-hd": left_flips}
    return np.packbits(np.hstack([right, left])[:, np.argsort(ip)], axis=1), rounds


def des_rounds(key, texts, decrypts=False):
    keys = [key] if len(key) == 8 else [key[:8], key[8:16], key[16:] or key[:8]]
    rounds = []
    for index, own in enumerate(keys[:: -1 if decrypts else 1]):
        texts, more = _des_pass(own, texts, decrypts != (index == 1))
        rounds += more
    return texts, rounds


def des(key, plaintexts):
    ciphertexts, rounds = des_rounds(key, plaintexts)
    return ciphertexts, rounds[0]


def present_rounds(key, texts, decrypts=False):
    register = np.unpackbits(np.array(list(key), np.uint8))
    substituted, counter_end = (4, 65) if len(key) == 10 else (8, 66)
    keys = [register[:64]]
    for counter in range(1, 32):
        register = np.roll(register, -61)
        register[:substituted] = _bits(PRESENT_SBOX[_numbers(register[:substituted], 4)])
        register[counter_end - 5 : counter_end] ^= np.unpackbits(np.uint8(counter))[3:]
        keys.append(register[:64])
    *keys, last = keys[:: -1 if decrypts else 1]
    state, rounds = np.unpackbits(texts, axis=1), []
    for round_key in keys:
        state = state ^ round_key
        if decrypts:
            inputs = _numbers(state.reshape(-1, 4, 16).transpose(0, 2, 1).reshape(-1, 64), 4)
            outputs = np.argsort(PRESENT_SBOX)[inputs]
            state = _bits(outputs)
        else:
            inputs = _numbers(state, 4)
            outputs = PRESENT_SBOX[inputs]
            state = _bits(outputs).reshape(-1, 16, 4).transpose(0, 2, 1).reshape(-1, 64)
        rounds.append({"present-sbox": outputs, "present-last-round": inputs})
    return np.packbits(state ^ last, axis=1), rounds


def present(key, plaintexts):
    ciphertexts, rounds = present_rounds(key, plaintexts)
    return ciphertexts, rounds[0]
