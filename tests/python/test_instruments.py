"""Sets that Python opens keep their scale and their clipped samples on their way to a job."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leakrank
from aes import SBOX
from instrument_files import keysight_bin, tektronix

CODES = np.random.default_rng(1).integers(-100, 100, (40, 20), np.int16)


@pytest.fixture(params=[False, True], ids=["paths", "opened"])
def save(request, tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content)
        return leakrank.open_set(tmp_path / name) if request.param else tmp_path / name

    return saved


def test_the_groups_of_a_t_test_share_a_scale(save):
    first = save("a", tektronix(CODES[:20], 1, 0))
    other = save("b", tektronix(CODES[20:] * 4 + 800, 0.25, -200))
    expected = leakrank.ttest(CODES[:20], against=CODES[20:])
    assert_allclose(
        leakrank.ttest(first, against=other).orders[0].t, expected.orders[0].t, atol=1e-9
    )


def test_a_profile_takes_the_scale_of_the_set(save):
    key = bytes(range(16))
    texts = np.random.default_rng(2).integers(256, size=(3000, 16), dtype=np.uint8)
    weights = np.unpackbits(np.array(SBOX, np.uint8)[texts[:, :1] ^ key[0]], axis=1).sum(1)
    codes = np.random.default_rng(3).integers(-8, 8, (3000, 4), np.int16)
    codes[:, 2] += np.int16(10 * weights)
    traces = save("a", tektronix(codes[:20], 1, 0))
    options = {"plaintexts": texts[:20], "profile_plaintexts": texts[20:], "profile_key": key}
    same, other = (
        leakrank.attack(
            traces, profile=profile, distinguishers="template", subkeys=[0], search="off", **options
        ).results[0]
        for profile in (
            save("b", tektronix(codes[20:], 1, 0)),
            save("c", tektronix(codes[20:] * 4 + 800, 0.25, -200)),
        )
    )
    assert same.scores[0].argmax() == key[0]
    assert_allclose(other.scores[0], same.scores[0], rtol=1e-4, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*read 100 infinite samples as clipped")
def test_infinity_is_counted_and_is_no_leak(save):
    groups = np.random.default_rng(2).normal(size=(2, 100, 20)).astype(np.float32)
    groups[:, :, 5] = np.inf
    first, second = (
        save(name, keysight_bin([(b"1", i + 1, [(1, row)]) for i, row in enumerate(rows)]))
        for name, rows in zip("ab", groups, strict=True)
    )
    assert leakrank.info(first).infinities == 100
    with pytest.warns(leakrank.LeakrankWarning, match="saturated at 1 sample"):
        tested = leakrank.ttest(first, against=second)
    assert tested.orders[0].t[5] == 0
