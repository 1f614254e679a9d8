"""frames.py SECONDS: reads, joins, groups and writes a table of orders with pandas."""

import io
import sys
import time

import numpy as np
import pandas as pd

ROWS = 30000


def orders_as_text() -> str:
    chance = np.random.default_rng(1)
    columns = {
        "customer": chance.integers(0, 2000, ROWS),
        "price": chance.random(ROWS).round(2),
        "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(chance.integers(0, 365, ROWS), "D"),
        "note": chance.choice(["gift wrap", "Express", "leave at door"], ROWS),
    }
    return str(pd.DataFrame(columns).to_csv(index=False))


def summarize(text: str) -> str:
    orders = pd.read_csv(io.StringIO(text), parse_dates=["day"])
    customers = pd.DataFrame({"customer": range(2000), "region": np.arange(2000) % 7})
    orders = orders.merge(customers, on="customer").sort_values(["day", "price"])
    orders["is_gift"] = orders["note"].str.lower().str.contains("gift")
    orders["taxed"] = orders["price"].apply(lambda price: round(price * 1.2, 2))
    orders["trend"] = orders["taxed"].rolling(50).median()
    table = orders.pivot_table("trend", "region", orders["day"].dt.month, "mean")
    return str(table.to_json())


text = orders_as_text()
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    summarize(text)
