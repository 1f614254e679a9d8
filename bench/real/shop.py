"""shop.py SECONDS SOCKET OPTION...: a Flask application under gunicorn."""

import signal
import sqlite3
import sys
from contextlib import closing

import flask
from gunicorn.app.wsgiapp import run

app = flask.Flask(__name__)
PAGE = app.jinja_env.from_string(
    "<ul>{% for name, price in rows %}<li>{{ name | title }}: {{ price }}{% endfor %}</ul>"
)


def list_goods() -> str:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table goods (name, price)")
        goods = ((f"item <{number}>", number * 7 % 31) for number in range(100))
        database.executemany("insert into goods values (?, ?)", goods)
        rows = database.execute("select * from goods order by price").fetchall()
    return str(PAGE.render(rows=rows))


app.add_url_rule("/", view_func=list_goods)
if __name__ == "__main__":
    seconds, socket, *options = sys.argv[1:]
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, float(seconds))
    sys.argv[1:] = [
        "--preload",
        "--no-control-socket",
        f"--bind=unix:{socket}",
        *options,
        "shop:app",
    ]
    run()
