"""A local Dask cluster beside one process: python benches/cluster.py [--ratings N] [--model NAME]

Every fit runs in a fresh process, so that its peak memory is its own. Peaks are read from /proc,
so this runs on Linux. The driver's figure includes the scheduler, which lives in its process.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import latentia as lt


def write(path, count):
    """At 100M, the shape of the Netflix Prize."""
    share = count / 10**8
    ratings = lt.datasets.synthetic(int(480_000 * share**0.84), int(17_800 * share**0.22), count)
    table = pa.table({"user": ratings.users, "item": ratings.items, "rating": ratings.values})
    pq.write_table(table, path)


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


def on_a_cluster(path, model, workers):
    from distributed import Client, LocalCluster

    from latentia.distributed import fit

    options = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    shares = []
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:

        def run(tick):
            def callback(history):
                tick(history)
                if len(history) == model.epochs - 1:
                    shares.append(client.run_on_scheduler(largest_share))

            fit(model, path, client, callback=callback)

        return *timed(run), peak(), shares[0], max(client.run(peak).values())


def apart(call, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *args).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=lambda text: int(float(text)), default=10**8)
    parser.add_argument("--epochs", type=int, default=16)
    parser.add_argument("--model", choices=["BiasedMF", "ImplicitMF"], default="BiasedMF")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 3, 4])
    arguments = parser.parse_args()
    model = getattr(lt, arguments.model)(factors=64, epochs=arguments.epochs, progress=False)
    print(f"{arguments.ratings:,} ratings, {model}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ratings.parquet"
        apart(write, path, arguments.ratings)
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


if __name__ == "__main__":
    main()
