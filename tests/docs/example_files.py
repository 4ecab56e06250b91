"""The files that the manual's examples may take for granted. Each is made once a page names it."""

import re
from pathlib import Path

import numpy as np

from aes import SBOX, WEIGHT
from ciphers import aes
from manual import ROOT
from support import run, shared_data

KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
MAKERS = {}


def makes(*names):
    def register(maker):
        MAKERS.update(dict.fromkeys(names, maker))
        return maker

    return register


def provide(code):
    for name, maker in MAKERS.items():
        if re.search(rf"(?<![\w.-]){re.escape(name)}", code) and not Path(name).exists():
            maker(name)


def device(count=200, key=KEY, seed=1, plaintext=None):
    """AES-128 that leaks the weights of its first S-box outputs, at samples 3, 9, 15..."""
    random = np.random.default_rng(seed)
    key = np.frombuffer(key, np.uint8)
    plaintexts = random.integers(0, 256, (count, 16), np.uint8)
    if plaintext is not None:
        plaintexts[:] = plaintext
    traces = random.normal(0, 2, (count, 100)).astype(np.float32)
    traces[:, 3:99:6] += WEIGHT[SBOX[plaintexts ^ key]]
    ciphertexts, _ = aes(key.tobytes(), plaintexts)
    return {"traces": traces, "plaintexts": plaintexts, "ciphertexts": ciphertexts, "key": key}


@makes("set.npz")
def _set(name):
    np.savez(name, **device())


@makes("clone.npz")
def _profile(name):
    np.savez(name, **device(2000, KEY[::-1], seed=2))


@makes("traces.npy", "plaintexts.npy", "ciphertexts.npy")
def _array_of_the_set(name):
    np.save(name, device()[Path(name).stem])


@makes("key.txt")
def _key(name):
    Path(name).write_text(KEY.hex() + "\n")


@makes("scores.npy")
def _scores(name):
    np.savez("few.npz", **device(50))
    run("attack", "few.npz", "--with", "cpa", "--search", "off", "--save-scores", name)
    np.save(name, np.load(name)[0])


@makes("softmax.npy")
def _predictions(name):
    """What a perfect network would make of subkey 2's sample."""
    likelihoods = np.exp(-((device()["traces"][:, 15, None] - WEIGHT) ** 2) / 8)
    np.save(name, likelihoods / likelihoods.sum(1, keepdims=True))


@makes("fixed.npy")
def _fixed_group(name):
    np.save(name, device(seed=3, plaintext=0)["traces"])


@makes("random.npy")
def _random_group(name):
    np.save(name, device(seed=4)["traces"])


@makes("groups.npy")
def _groups(name):
    np.save(name, np.arange(200, dtype=np.uint8) % 2)


@makes("examples")
def _examples(name):
    Path(name).symlink_to(ROOT / name)


@makes("dpa_v2_sub.ets", "jittertime.cwp", "Tutorial_B5.cwp", "ascon.npz")
def _measured(name):
    """With what lies beside it under a like name, as a project's folder of traces does."""
    for path in (shared_data() / "traces").rglob(Path(name).stem + "*"):
        Path(path.name).symlink_to(path)
