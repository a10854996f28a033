"""`latentia serve` under load, with `Recommender` on online-retail. It takes about 45 seconds.

python benches/server.py [SECONDS FOR EACH ROW]

The targets are 2,000 lists a second, and a p99 under 20 ms while 100 events a second arrive. This
process is the load generator, and shares the machine with the server. At a set rate, a request's
time counts from when it was due, so a stall delays every request that it would in real use.
"""

import asyncio
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

import latentia as lt
from list_protocol import split
from timing import header, row

MOST = float("inf")
LOADS = (MOST, 0), (0, 100), (MOST, 100), (1000, 100), (2000, 100)
"""Lists and events a second."""
CONNECTIONS = 16


async def exchange(connection, path, body=None):
    reader, writer = connection
    method, text = ("GET", "") if body is None else ("POST", json.dumps(body))
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
    writer.write(f"{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n{text}".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    assert head.startswith(b"HTTP/1.1 200"), answer
    return answer


async def stream(port, path, make_body, rate, seconds):
    """The milliseconds that each request took."""
    connections = [await asyncio.open_connection("127.0.0.1", port) for _ in range(CONNECTIONS)]
    started, numbers, spent = perf_counter(), itertools.count(), []

    async def client(connection):
        while rate and (now := perf_counter()) < started + seconds:
            due = now if rate == MOST else started + next(numbers) / rate
            if due >= started + seconds:
                break
            if due > now:
                await asyncio.sleep(due - now)
            await exchange(connection, path, make_body())
            spent.append(1e3 * (perf_counter() - due))
        connection[1].close()

    await asyncio.gather(*map(client, connections))
    return spent


async def cpu_seconds(port):
    """The server's. It reports them only on Linux."""
    connection = await asyncio.open_connection("127.0.0.1", port)
    found = re.search(rb"\nprocess_cpu_seconds_total (.*)", await exchange(connection, "/metrics"))
    connection[1].close()
    return float(found[1]) if found else np.nan


async def measure(port, users, later, seconds):
    choose, ids = random.Random(0).choice, itertools.count()

    def a_list():
        return {"users": choose(users), "n": 10}

    def an_event():
        return {"events": [later[(id_ := next(ids)) % len(later)] | {"id": id_}]}

    await stream(port, "/recommend", a_list, MOST, 1)
    header(
        "Lists of 10 for random users, and the test rows as events, one a request. Times are in ms",
        *("Asked", "Lists/s", "p50", "p99", "Events/s", "p50", "p99", "Server's CPU ms/request"),
    )
    for lists, events in LOADS:
        cpu = await cpu_seconds(port)
        results = await asyncio.gather(
            stream(port, "/recommend", a_list, lists, seconds),
            stream(port, "/events", an_event, events, seconds),
        )
        cpu, cells = await cpu_seconds(port) - cpu, []
        for spent in results:
            cells += [round(len(spent) / seconds)]
            cells += np.percentile(spent, [50, 99]).round(1).tolist() if spent else ["", ""]
        asked = f"{'most' if lists == MOST else lists} lists/s, {events} events/s"
        row(asked, *cells, 1e3 * cpu / sum(map(len, results)))


def main(seconds):
    train, test = split("online-retail")
    model = lt.Recommender().fit(lt.Interactions(train.user, train.item, times=train.time))
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder) / "model.safetensors")
        command = [sys.executable, "-m", "latentia", "serve", file, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                line = server.stderr.readline()
                port = int((re.search(r"127\.0\.0\.1:(\d+)$", line) or sys.exit(line))[1])
                later = test.sort_values("time", kind="stable").to_dict("records")
                asyncio.run(measure(port, model.user_ids_.tolist(), later, seconds))
            finally:
                server.terminate()
                server.communicate()


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 6)
