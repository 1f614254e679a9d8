"""A small analytics job: parse a web server's log, load it into SQLite, query it, crunch numbers.

Its time goes to three C libraries: the regex matcher, SQLite and numpy.
Usage: job.py [ROUNDS]
"""

import random
import re
import sqlite3
import sys

import numpy as np

Request = tuple[str, str, int, float]

LINE = re.compile(r'(\d+(?:\.\d+){3}) .*?"(?:GET|POST) (/\S*) HTTP/[\d.]+" (\d{3}) .* ([\d.]+)ms$')
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Safari/537.36"


def make_log(count: int) -> list[str]:
    chance = random.Random(1)
    return [
        f"10.0.{chance.randrange(4)}.{chance.randrange(100)} - - [01/Mar/2024:12:00:00 +0000] "
        f'"GET /item/{chance.randrange(500)} HTTP/1.1" {chance.choice((200, 200, 404, 500))} '
        f'"{AGENT}" {chance.lognormvariate(3, 1):.2f}ms'
        for _ in range(count)
    ]


def parse(log: list[str]) -> list[Request]:
    requests = []
    for line in log:
        if match := LINE.search(line):
            requests.append((match[1], match[2], int(match[3]), float(match[4])))
    return requests


def load(requests: list[Request]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE requests (client, path, status, milliseconds)")
    database.executemany("INSERT INTO requests VALUES (?, ?, ?, ?)", requests)
    return database


def query(database: sqlite3.Connection) -> str:
    """The page whose failures were most often slower than the same client's other requests."""
    sql = """SELECT a.path FROM requests a JOIN requests b USING (client)
             WHERE a.status = 500 AND a.milliseconds > b.milliseconds
             GROUP BY a.path ORDER BY count(*) DESC LIMIT 1"""
    return str(database.execute(sql).fetchone()[0])


def crunch(requests: list[Request]) -> tuple[float, float]:
    """A bootstrap interval for the 99th percentile of the latency."""
    latencies = np.array([request[3] for request in requests])
    resamples = np.random.default_rng(1).choice(latencies, size=(300, len(latencies)))
    resamples.sort(axis=1)
    low, high = np.percentile(resamples[:, len(latencies) * 99 // 100], [2.5, 97.5])
    return float(low), float(high)


def main(rounds: int) -> None:
    log = make_log(20_000)
    for _ in range(rounds):
        requests = parse(log)
        database = load(requests)
        page = query(database)
        database.close()
        low, high = crunch(requests)
        print(f"worst page {page}; 99th percentile {low:.0f} to {high:.0f} ms", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
