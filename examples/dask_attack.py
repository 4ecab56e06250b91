"""CPA and MIA with Dask: each task reads its share of the traces, and the accumulators are merged.

On a cluster, create a dask.distributed.Client first, and give a path that every worker can read.
"""

import argparse

import dask.bag

import leakrank

Pair = tuple[leakrank.CpaAccumulator, leakrank.MiaAccumulator]


def accumulate(first: int, count: int, path: str, blank: Pair) -> Pair:
    data = leakrank.open_set(path)
    assert data.plaintexts is not None
    traces, texts = data.traces[first : first + count], data.plaintexts[first : first + count]
    return blank[0].empty().update(traces, texts), blank[1].empty().update(traces, texts)


def merge(one: Pair, other: Pair) -> Pair:
    """Dask may use a task's inputs again, so they are left as they are."""
    cpa = one[0].empty().merge(one[0]).merge(other[0])
    mia = one[1].empty().merge(one[1]).merge(other[1])
    return cpa, mia


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", help="a file of AES traces with their plaintexts")
    parser.add_argument("key", help="in hex")
    parser.add_argument("--share", type=int, default=100_000, help="traces in a task")
    parser.add_argument("--scheduler", choices=["threads", "processes"])
    options = parser.parse_args()

    traces = leakrank.open_set(options.set).traces
    rows, samples = traces.shape
    # Every task starts from these two, so all of them share MIA's pilot.
    blank = (
        leakrank.CpaAccumulator(samples, traces.dtype, threads=1),
        leakrank.MiaAccumulator(samples, traces.dtype, pilot=traces, threads=1),
    )
    starts = dask.bag.from_sequence(range(0, rows, options.share), partition_size=1)
    shares = starts.map(accumulate, options.share, options.set, blank)
    for total in shares.fold(merge).compute(scheduler=options.scheduler):
        result = total.result(options.key)
        print(f"{result.distinguisher}: {result.rank}")


if __name__ == "__main__":
    main()
