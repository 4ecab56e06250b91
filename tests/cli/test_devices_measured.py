"""With no options, the attack breaks measured devices."""

import pytest

from support import run_json


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dpa-v2/dpa_v2_sub.ets", ["--traces", ":4000"]),
        ("fpga-em.npz", ["--traces", ":3000"]),
        ("cw-jitter/jittertime.cwp", []),
        ("des-hardware.npz", []),
        ("random-delays.npz", []),
        ("dpa-v4-masked.npz", ["--subkeys", 0]),
    ],
)
def test_measured_devices_need_no_expert(data, name, options):
    report = run_json("attack", data / "traces" / name, *options)
    assert report["verdict"]["log2_best_case"] <= min(10, report["key_bits"] / 4)
