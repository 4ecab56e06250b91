"""Templates break a masked device, with the profile's masks and without them."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from aes import SBOX, WEIGHT
from attacks import KEY, attack
from support import assert_refused, run, run_json

OTHER_KEY = bytes(range(16))


def device(traces, key=None, *, seed=0, samples=60, places=(7, 41), width=1, noise=1.0, subkey=0):
    """One subkey's mask and masked value leak from the two places on. Without a key, keys vary."""
    random = np.random.default_rng(seed)
    texts, keys, masks = random.integers(256, size=(3, traces, 16), dtype=np.uint8)
    keys = np.tile(np.array(list(key), np.uint8), (traces, 1)) if key else keys
    measured = noise * random.standard_normal((traces, samples), np.float32)
    mask = masks[:, subkey, None]
    for at, share in zip(places, (mask, mask ^ SBOX[texts ^ keys][:, subkey, None]), strict=False):
        measured[:, at : at + width] += WEIGHT[share]
    return {"traces": measured, "plaintexts": texts, "key": keys, "masks": mask}


def without_masks(arrays):
    return {name: array for name, array in arrays.items() if name != "masks"}


def save(folder, attacked, profile):
    np.savez(folder / "attacked.npz", **attacked)
    np.savez(folder / "profile.npz", **profile)
    return [folder / "attacked.npz", "--profile", folder / "profile.npz"]


def template(folder, attacked, profile, *more, subkeys="0", search="off"):
    words = [*save(folder, attacked, profile), "--subkeys", subkeys, "--search", search, *more]
    return attack(folder, *words, using="template")


def assert_broken(outcome, masked=1):
    result = outcome.results[0]
    assert {subkey["rank"] for subkey in result["subkeys"]} == {1}
    assert min(subkey["margin"] for subkey in result["subkeys"]) > 10
    assert result["profile"]["masked_subkeys"] == masked
    assert result["profile"]["silent_subkeys"] == 0


@pytest.mark.parametrize(("knows_masks", "tolerance"), [(True, 0.02), (False, 0.05)])
def test_likelihoods_match_the_true_law(tmp_path, knows_masks, tolerance):
    shape = {"samples": 4, "places": (1, 2), "noise": 1.5}
    attacked, profile = device(40, KEY, seed=1, **shape), device(60_000, **shape)
    outcome = template(tmp_path, attacked, profile if knows_masks else without_masks(profile))

    every = np.arange(256)
    mask, masked = (-((attacked["traces"][:, i, None] - WEIGHT) ** 2) / 4.5 for i in (1, 2))
    of_values = logsumexp(mask[:, None, :] + masked[:, every[:, None] ^ every], axis=2)
    values = SBOX[attacked["plaintexts"][:, :1] ^ every]
    expected = np.take_along_axis(of_values, values, axis=1).sum(axis=0)
    found = outcome.likelihoods[0, 0]
    assert np.ptp(expected) > 5
    assert_allclose(
        found - found.mean(), expected - expected.mean(), atol=tolerance * np.ptp(expected)
    )


@pytest.mark.parametrize("more", [[], ["--order", "2"]])
@pytest.mark.parametrize("search", ["off", "quick"])
def test_shares_are_found_without_masks(tmp_path, more, search):
    attacked = device(500, KEY, seed=1)
    attacked["traces"] += 3  # as on another day
    outcome = template(tmp_path, attacked, without_masks(device(2000)), *more, search=search)
    assert_broken(outcome)
    assert outcome.results[0]["subkeys"][0]["sample"] == 41


@pytest.mark.parametrize("knows_masks", [True, False])
def test_wide_shares_far_apart(tmp_path, knows_masks):
    shape = {"samples": 2500, "places": (130, 2210), "width": 64, "noise": 8}
    profile = device(1500, **shape)
    profile = profile if knows_masks else without_masks(profile)
    assert_broken(template(tmp_path, device(700, KEY, seed=1, **shape), profile))


def test_threads_and_memory_change_nothing(tmp_path):
    """Little memory cuts the scan of pairs into tiles, and the shares lie in different ones."""
    shape = {"samples": 700, "places": (90, 650), "noise": 1.5}
    sets = device(1500, KEY, seed=1, **shape), without_masks(device(2000, **shape))
    usual = template(tmp_path, *sets, "--poi", 2, "--threads", 1)
    assert_broken(usual)
    threaded = template(tmp_path, *sets, "--poi", 2, "--threads", 3)
    assert np.array_equal(threaded.likelihoods, usual.likelihoods)
    small = template(tmp_path, *sets, "--poi", 2, "--memory", "4M")
    assert_allclose(small.likelihoods, usual.likelihoods, atol=1e-5)


def test_each_subkey_has_its_own_masks_or_none(tmp_path):
    def partly_masked(*arguments, seed):
        first = device(*arguments, seed=seed)
        second = device(*arguments, seed=seed, subkey=1)
        plain = WEIGHT[SBOX[first["plaintexts"] ^ first["key"]]][:, 2:3]
        traces = np.hstack([first["traces"], second["traces"], plain + first["traces"][:, :1]])
        masks = np.hstack([first["masks"], second["masks"], 0 * first["masks"]])
        return dict(first, traces=traces, masks=masks)

    sets = partly_masked(500, KEY, seed=1), partly_masked(1000, seed=0)
    outcome = template(tmp_path, *sets, subkeys="0,1,2")
    assert_broken(outcome, masked=2)
    assert outcome.results[0]["profile"]["silent_masks"] == 1
    assert outcome.results[0]["profile"]["pair_width"] == 0


def test_a_scheme_with_few_masks(tmp_path):
    """The masks' bits depend on each other, and their prior must be learnt."""

    def rotated(*arguments, seed):
        arrays = device(*arguments, seed=seed, places=(), noise=0.5)
        masks = np.array([0x00, 0x0F, 0x36, 0x39, 0xC6, 0xC9, 0xF0, 0xFF])[arrays["masks"] % 8]
        values = SBOX[arrays["plaintexts"] ^ arrays["key"]][:, :1]
        arrays["traces"][:, [7, 41]] += WEIGHT[np.hstack([masks, masks ^ values])]
        return dict(arrays, masks=masks)

    assert_broken(template(tmp_path, rotated(150, KEY, seed=1), rotated(1000, seed=0)))


def test_masks_follow_their_traces(tmp_path):
    profile = device(700)
    profile["traces"][100:130] = 0
    outcome = template(
        tmp_path, device(500, KEY, seed=1), profile, "--profile-traces", "90:", search="quick"
    )
    assert_broken(outcome)
    found = outcome.results[0]["profile"]
    assert (found["traces"], found["silent_masks"]) == (580, 0)


def test_wrong_masks_are_named_and_passed_over(tmp_path):
    profile = device(2000)
    profile["masks"] = profile["masks"][::-1]
    words = [*save(tmp_path, device(500, KEY, seed=1), profile), "--subkeys", "0"]
    done = run("attack", *words, "--with", "template")
    assert "masks do not show both shares of 1 of 1" in " ".join(
        (done.stdout + done.stderr).split()
    )
    assert "joined two shares of 1 subkey" in done.stdout


@pytest.mark.parametrize(
    ("masks", "why"),
    [
        (np.zeros((299, 1), np.uint8), "299 x 1"),
        (np.zeros((300, 16), np.uint8), "300 x 16"),
        (np.zeros((300, 2, 2), np.uint8), "300 x 2 x 2"),
        (np.arange(300), "256"),
    ],
)
def test_masks_that_do_not_fit(tmp_path, masks, why):
    words = [*save(tmp_path, device(50, KEY, seed=1), dict(device(300), masks=masks))]
    words += ["--subkeys", "0,1", "--with", "template", "--search", "off"]
    np.save(tmp_path / "given.npy", masks)
    given = ["--profile-masks", tmp_path / "given.npy"]
    assert_refused("attack", *words, *given, naming=["given.npy", why])
    said = run("attack", *words).stderr
    assert "left out the profile's masks" in said
    assert why in said


def test_masks_wider_than_the_value_are_refused(tmp_path):
    sets = [device(300, seed=seed) for seed in (1, 0)]
    for arrays in sets:
        arrays.update(plaintexts=arrays["plaintexts"][:, :8], key=arrays["key"][0, :10])
    given = ["--profile-masks", tmp_path / "profile.npz:masks", "--target", "present-sbox"]
    assert_refused("attack", *save(tmp_path, *sets), *given, naming=["masks", "4 bits"])


@pytest.mark.parametrize("columns", [16, 18])
def test_ascad_layout(tmp_path, columns):
    path = tmp_path / "ASCAD.h5"
    fields = [("plaintext", "u1", 16), ("key", "u1", 16), ("masks", "u1", columns)]
    with h5py.File(path, "w") as file:
        for seed, (group, count) in enumerate([("Profiling_traces", 800), ("Attack_traces", 500)]):
            arrays = device(count, KEY, seed=seed, subkey=2)
            metadata = np.zeros(count, [*fields, ("desync", "u4", (1,))])
            metadata["plaintext"], metadata["key"] = arrays["plaintexts"], arrays["key"]
            metadata["masks"] = np.random.default_rng(9).integers(256, size=(count, columns))
            metadata["masks"][:, :1] = arrays["masks"]
            file[f"{group}/traces"] = np.rint(8 * arrays["traces"]).astype(np.int8)
            file[f"{group}/labels"] = SBOX[arrays["plaintexts"] ^ arrays["key"]][:, 2]
            file[f"{group}/metadata"] = metadata
    words = ["attack", f"{path}:Attack_traces", "--profile", f"{path}:Profiling_traces"]
    words += ["--subkeys", "2", "--profile-masks"]
    masks = f"{path}:Profiling_traces/metadata/masks"
    results = run_json(*words, f"{masks}:0:1")["results"]
    (result,) = (result for result in results if "profile" in result)
    assert result["subkeys"][0]["rank"] == 1
    assert (result["profile"]["masked_subkeys"], result["profile"]["silent_masks"]) == (1, 0)
    assert_refused(*words, masks, naming=["metadata/masks", f"800 x {columns}"])
    assert_refused(*words, f"{masks}:3:3", naming=["3:3 is empty"], status=2)
    for picked in "18:19", "1:99999999999999999999999:", "1:x":
        assert_refused(*words, f"{masks}:{picked}", naming=["masks"])


@pytest.mark.parametrize("noise", ["normal", "heavy", "common", "text"])
def test_no_shares_are_invented(tmp_path, noise):
    """Under a fixed key, a masked plaintext is slightly correlated with the value."""
    random = np.random.default_rng(2)
    profile = device(20_000 if noise == "text" else 2000, OTHER_KEY, places=(), samples=32)
    traces = profile["traces"]
    if noise == "heavy":
        traces[:] = random.standard_cauchy(traces.shape)
    elif noise == "common":
        traces += 10 * random.standard_normal((len(traces), 1))
    elif noise == "text":
        masks = random.integers(256, size=(len(traces), 16))
        traces += 4.0 * WEIGHT[np.hstack([masks, masks ^ profile["plaintexts"]])]
    attacked = device(50, KEY, seed=1, places=(), samples=32)
    every = ",".join(map(str, range(16)))
    found = template(tmp_path, attacked, profile, subkeys=every).results[0]["profile"]
    assert (found["masked_subkeys"], found["silent_masks"], found["pair_width"]) == (0, 16, 1)
