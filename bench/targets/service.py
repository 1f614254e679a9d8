"""A service that is mostly asleep: about one request a second, and a thread that only waits."""

import json
import random
import re
import sys
import threading
import time


def parse(text: str) -> list[dict[str, object]]:
    return [row for row in json.loads(text) if re.match(r"item-\d+", row["name"])]


def render(count: int) -> str:
    return json.dumps([{"name": f"item-{i}", "price": i / 7} for i in range(count)])


def serve(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(random.expovariate(1))
        sorted(parse(render(random.randint(100, 400))), key=str)


if __name__ == "__main__":
    threading.Thread(target=threading.Event().wait, name="idle", daemon=True).start()
    serve(float(sys.argv[1]))
