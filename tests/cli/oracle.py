"""The distinguishers from their definitions: every guess on every trace, with no shared sums.

Each takes one sample's values `x` (traces,) and the predictions `y` (guesses, traces), and returns
(statistic, log-likelihood), each (guesses,).
"""

import math

import numpy as np

from aes import SBOX, WEIGHT

PILOT_TRACES = 4096


def predictions(texts, model):
    values = SBOX[np.arange(256)[:, None] ^ texts]
    if model.startswith("bit:"):
        return values >> int(model.removeprefix("bit:")) & 1
    return {"hw": WEIGHT[values], "value": values}[model]


def cpa(x, y):
    x = x - x.mean()
    y = y - y.mean(axis=1, keepdims=True)
    scale = np.sqrt((x @ x) * (y * y).sum(axis=1))
    rho = np.divide(y @ x, scale, out=np.zeros(len(y)), where=scale > 0)
    return rho, -len(x) / 2 * np.log1p(-(rho**2))


def contingency(labels, y):
    """Counts (guesses, classes, non-empty bins)."""
    bins = np.unique(labels, return_inverse=True)[1]
    shape = (len(y), y.max() + 1, bins.max() + 1)
    cells = (np.arange(len(y))[:, None] * shape[1] + y) * shape[2] + bins
    return np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape)


def information(counts):
    """The number of traces times the mutual information in nats."""
    traces = counts[0].sum()
    guess, row, column = np.nonzero(counts)
    seen = counts[guess, row, column]
    independent = counts.sum(axis=2)[guess, row] * counts[0].sum(axis=0)[column] / traces
    return np.bincount(guess, seen * np.log(seen / independent))


def chance_information(counts):
    """The mean of information() over all pairings of x with y: each cell is hypergeometric."""
    traces = counts[0].sum()
    log_factorial = np.array([math.lgamma(n + 1) for n in range(traces + 1)])

    def log_choose(n, k):
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    class_sizes = counts.sum(axis=2)
    mean_by_size = np.zeros(traces + 1)
    for n_y in np.unique(class_sizes):
        for n_x in counts[0].sum(axis=0):
            n = np.arange(max(1, n_x + n_y - traces), min(n_x, n_y) + 1)
            log_ways = log_choose(n_x, n) + log_choose(traces - n_x, n_y - n)
            chance = np.exp(log_ways - log_choose(traces, n_y))
            mean_by_size[n_y] += chance @ (n * np.log(n * traces / (n_x * n_y)))
    return mean_by_size[class_sizes].sum(axis=1)


def log_bayes_factor(counts):
    """Each class's law drawn from a Dirichlet around the pooled law, against the pooled law."""
    bin_sizes = counts[0].sum(axis=0)
    traces, bins = bin_sizes.sum(), len(bin_sizes)

    def rising(weight):
        return np.concatenate([[0], np.cumsum(np.log1p(np.arange(traces) / weight))])

    cells = sum(rising(bins * n_x / traces)[counts[:, :, i]] for i, n_x in enumerate(bin_sizes))
    return (cells - rising(bins)[counts.sum(axis=2)]).sum(axis=1)


def shifted_grids(x, y):
    """Means over four grids 1.5 deviations wide: of information(), and of that less its bias."""
    pilot = x[:PILOT_TRACES]
    z = (x - pilot.mean()) / pilot.std() if np.ptp(pilot) else np.zeros(len(x))
    fine = np.clip(np.floor(z / 0.375), -8, 7)
    grids = [contingency((fine + shift) // 4, y) for shift in range(4)]
    raw = np.mean([information(counts) for counts in grids], axis=0)
    return raw, raw - np.mean([chance_information(counts) for counts in grids], axis=0)


def bin_labels(x, rule):
    if rule == "distinct":
        return x
    if rule.startswith("width:"):
        return np.floor(x / float(rule.removeprefix("width:")))
    pilot, count = x[:PILOT_TRACES], int(rule)
    return np.clip(np.floor((x - pilot.min()) * count / (np.ptp(pilot) or 1)), 0, count - 1)


def mia(x, y, rule):
    if rule == "auto":
        raw, likelihood = shifted_grids(x, y)
        if 2 <= len(np.unique(x)) <= min(32, 0.75 * len(x)):
            likelihood = np.logaddexp(likelihood, log_bayes_factor(contingency(x, y)))
    else:
        raw = likelihood = information(contingency(bin_labels(x, rule), y))
    return raw / len(x) / math.log(2), likelihood


def scores(distinguisher, traces, texts, model, bins):
    """(statistic, log-likelihood), each (samples, guesses), for one subkey's texts."""
    y = predictions(texts, model)
    score = {"cpa": lambda x: cpa(x, y), "mia": lambda x: mia(x, y, bins)}[distinguisher]
    return np.stack([score(x) for x in traces.T.astype(float)], axis=1)
