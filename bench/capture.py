"""Simulated captures of AES in files, for the jobs that time whole commands."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scared import aes

from job import Array, Shape

KEY = np.arange(16, dtype=np.uint8)


@dataclass
class Capture:
    """Gaussian noise, in which the weight of each byte of `leak` shows at one sample."""

    shape: Shape
    leak: str | None = "aes-sbox"  # or aes-last-round-hd
    is_profile: bool = False  # then each trace has its own key

    def draw(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([stream, self.is_profile])

    @cached_property
    def plaintexts(self) -> Array:
        return self.draw(1).integers(256, size=(self.shape.traces, 16), dtype=np.uint8)

    @cached_property
    def key(self) -> Array:
        keys = self.draw(2).integers(256, size=self.plaintexts.shape, dtype=np.uint8)
        return keys if self.is_profile else KEY

    @cached_property
    def ciphertexts(self) -> Array:
        return np.asarray(aes.encrypt(self.plaintexts, self.key))

    @cached_property
    def values(self) -> Array:
        if self.leak != "aes-last-round-hd":
            return np.asarray(aes.sub_bytes(self.plaintexts ^ self.key))
        shifted = self.ciphertexts ^ aes.key_schedule(self.key)[-1]
        return np.asarray(aes.inv_sub_bytes(aes.inv_shift_rows(shifted)) ^ self.ciphertexts)

    @property
    def places(self) -> Array:
        return np.array([(byte + 2) * self.shape.samples // 20 for byte in range(16)])

    @cached_property
    def counts(self) -> Array:
        """What the converter gives. Its range is 6.4 times the noise's deviation each way."""
        traces = self.draw(3).standard_normal((self.shape.traces, self.shape.samples), np.float32)
        if self.leak:
            traces[:, self.places] += 0.3 * (np.bitwise_count(self.values) - 4.0)
        half = 2 ** (self.shape.bits - 1)
        traces *= half / 6.4
        return np.asarray(traces.round(out=traces).clip(-half, half - 1, out=traces), np.int16)

    @cached_property
    def traces(self) -> Array:
        values = self.counts * np.float32(0.0037) if self.shape.volts else self.counts
        return np.asarray(values, self.shape.dtype)

    def save(self, path: Path) -> Path:
        with path.open("wb") as file:
            np.savez(
                file,
                traces=self.traces,
                plaintexts=self.plaintexts,
                ciphertexts=self.ciphertexts,
                key=self.key,
            )
            file.flush()
            os.fsync(file)  # or the kernel would write it while something is being timed
        return path
