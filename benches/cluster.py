"""A local Dask cluster beside one process: python benches/cluster.py [--ratings N] [--model NAME]

Every fit runs in a fresh process, so that its peak memory is its own. Peaks are read from /proc,
so this runs on Linux. The driver's figure includes the scheduler, which lives in its process.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import latentia as lt


def write(path, count, items, has_times):
    """At 100M, the shape of the Netflix Prize. With times, new items are rated most."""
    share = count / 10**8
    items = items or int(17_800 * share**0.22)
    ratings = lt.datasets.synthetic(int(480_000 * share**0.84), items, count)
    table = {"user": ratings.users, "item": ratings.items, "rating": ratings.values}
    if has_times:
        random = np.random.default_rng(0)
        launch = random.random(items, np.float32)[table["item"]]
        share = launch + (1 - launch) * random.random(count, np.float32) ** 3
        table["time"] = 1_700_000_000 + (share * 365 * 86_400).astype(np.int64)
    pq.write_table(pa.table(table), path)


def peak():
    """This process's largest resident size, in bytes. Unlike getrusage's, it is not inherited."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def timed(fit):
    """Seconds until the first epoch ends, and the mean of the others, with their checkpoints."""
    times = [time.perf_counter()]
    fit(lambda history: times.append(time.perf_counter()))
    return times[1] - times[0], (times[-1] - times[1]) / (len(times) - 2)


def in_one_process(path, model):
    model.set_params(threads=2)
    return *timed(lambda callback: model.fit(lt.read_ratings(path), callback=callback)), peak()


def largest_share(dask_scheduler):
    """The bytes of ratings and tables on the fullest worker."""
    return max(worker.nbytes for worker in dask_scheduler.workers.values())


@contextmanager
def local_cluster(workers):
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        yield client


def on_a_cluster(path, model, workers):
    from latentia.distributed import fit

    shares = []
    with local_cluster(workers) as client:

        def run(tick):
            def callback(history):
                tick(history)
                if len(history) == model.epochs - 1:
                    shares.append(client.run_on_scheduler(largest_share))

            fit(model, path, client, callback=callback)

        return *timed(run), peak(), shares[0], max(client.run(peak).values())


def seconds(call, *args):
    start = time.perf_counter()
    call(*args)
    return time.perf_counter() - start


def blend_in_one_process(path):
    model = lt.Recommender(threads=2, progress=False)
    fitting = seconds(lambda: model.fit(lt.read_ratings(path)))
    return fitting, seconds(model.recommend, model.user_ids_), peak()


def blend_on_a_cluster(path, workers):
    """A worker's share is taken while the factors train. Peaks are of the fit and the lists."""
    from latentia.distributed import fit, recommend

    model, shares = lt.Recommender(progress=False), []
    with local_cluster(workers) as client, tempfile.TemporaryDirectory() as folder:

        def note_share(history):
            shares.append(client.run_on_scheduler(largest_share))

        fitting = seconds(lambda: fit(model, path, client, callback=note_share))
        listing = seconds(recommend, model, path, client, folder)
        return fitting, listing, peak(), max(shares), max(client.run(peak).values())


def apart(call, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *args).result()


def compare_epochs(path, arguments):
    model = getattr(lt, arguments.model)(factors=64, epochs=arguments.epochs, progress=False)
    print(f"{arguments.ratings:,} ratings, {model}")
    start, base, needed = apart(in_one_process, path, model)
    print(f"two threads: start {start:.1f} s, epoch {base:.3f} s, peak {needed / 1e6:,.0f} MB")
    for workers in arguments.workers:
        start, epoch, driver, share, most = apart(on_a_cluster, path, model, workers)
        print(
            f"{workers} x one thread: start {start:.1f} s, "
            f"epoch {epoch:.3f} s ({epoch / base:.2f}x), "
            f"driver's peak {driver / 1e6:,.0f} MB ({driver / needed:.0%}), "
            f"a worker's share {share / 1e6:,.0f} MB and peak {most / 1e6:,.0f} MB",
            flush=True,
        )


def compare_blends(path, arguments):
    print(f"{arguments.ratings:,} ratings{' with times' * arguments.times}, Recommender()")
    for workers in arguments.workers:
        fitting, listing, driver, share, most = apart(blend_on_a_cluster, path, workers)
        print(
            f"{workers} x one thread: fit {fitting:.1f} s, all lists {listing:.1f} s, "
            f"driver's peak {driver / 1e6:,.0f} MB, "
            f"a worker's share {share / 1e6:,.0f} MB and peak {most / 1e6:,.0f} MB",
            flush=True,
        )
    if not arguments.cluster_only:
        fitting, listing, needed = apart(blend_in_one_process, path)
        print(
            f"two threads: fit {fitting:.1f} s, all lists {listing:.1f} s, "
            f"peak {needed / 1e6:,.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=lambda text: int(float(text)), default=10**8)
    parser.add_argument("--items", type=int, help="by default, it follows from the ratings")
    parser.add_argument("--times", action="store_true", help="give the ratings times")
    parser.add_argument("--epochs", type=int, default=16, help="not for Recommender")
    models = "BiasedMF", "ImplicitMF", "Recommender"
    parser.add_argument("--model", choices=models, default="BiasedMF")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--cluster-only", action="store_true", help="only for Recommender")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ratings.parquet"
        apart(write, path, arguments.ratings, arguments.items, arguments.times)
        (compare_blends if arguments.model == "Recommender" else compare_epochs)(path, arguments)


if __name__ == "__main__":
    main()
