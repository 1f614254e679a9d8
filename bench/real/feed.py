"""feed.py SECONDS SOCKET: an aiohttp server, whose handler gathers tasks and compresses JSON."""

import asyncio
import json
import sys
import zlib

from aiohttp import web


async def fetch_part(number: int) -> list[dict[str, object]]:
    await asyncio.sleep(0)
    return [{"id": item, "title": f"story {number * item}"} for item in range(30)]


async def answer(_: web.Request) -> web.Response:
    parts = await asyncio.gather(*map(fetch_part, range(5)))
    return web.Response(body=zlib.compress(json.dumps(parts).encode()))


async def serve(seconds: float, socket: str) -> None:
    app = web.Application()
    app.router.add_get("/", answer)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.UnixSite(runner, socket).start()
    await asyncio.sleep(seconds)
    await runner.cleanup()


asyncio.run(serve(float(sys.argv[1]), sys.argv[2]))
