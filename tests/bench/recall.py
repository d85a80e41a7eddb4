"""How often the right session is among the first five, in each mode and in agentsview's word search.

A set is JSON: `sessions` of `{key, title, turns: [{prompt, reply}]}`, which are planted among those of the bulk home,
and `queries` of `{text, session, kind}`. Before its reply, a turn may have `work`: each a `{command, output}` or
a `{remark}`. The sets in this folder are model-labelled.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

from dshadmin.demo.log import Log, blocks
from tests.bench import embedding
from tests.bench import peer as agentsview
from tests.bench.__main__ import API, Bench
from tests.bench.measure import run

FIRST = 5


def plant(sessions, home, seed):
    """They are as old as the others and share their workspaces. Returns each one's id by its key."""
    rng, ids = random.Random(f"planted {seed}"), {}
    for session in sessions:
        name, created = uuid.UUID(int=rng.getrandbits(128), version=4), 1_780_000_000_000 + rng.randrange(15 * 10**9)
        log = Log(f"session-{name}", f"/home/demo/projects/项目-{rng.randrange(20)}", created)
        for number, turn in enumerate(session["turns"]):
            log.prompt(turn["prompt"])
            if number == 0:
                log.title(session["title"])
            for step in turn.get("work", []):
                if "remark" in step:
                    log.add("assistant/message", {"message": {"content": blocks(step["remark"])}}, surfaceOp="append")
                else:
                    log.shell(step["command"], step["output"])
            log.reply(turn["reply"])
        log.save(home)
        ids[session["key"]] = log.id
    return ids


def measure(name, search, queries, ids, show_misses):
    """`search` gives the session id of each hit, best first."""
    kinds, found, waits, misses = Counter(query["kind"] for query in queries), Counter(), [], []
    for query in queries:
        start = time.perf_counter()
        sessions = list(dict.fromkeys(search(query["text"])))
        waits.append((time.perf_counter() - start) * 1000)
        if ids[query["session"]] in sessions[:FIRST]:
            found[query["kind"]] += 1
        else:
            misses.append(query)
    shares = (f"{found[kind] / total:.0%} ({found[kind]} of {total})" for kind, total in kinds.items())
    print(f"| {name} | {' | '.join(shares)} | {statistics.median(waits):.0f} ms |", flush=True)
    for query in misses if show_misses else ():
        print(f"    {query['kind']}, {query['session']}: {query['text']}")


def modes_of(bench):
    schemas = bench.api.json(f"{API}/openapi.json")["components"]["schemas"]
    return schemas["SearchRequest"]["properties"]["mode"]["enum"]


def hits_in(bench, mode):
    def search(text):
        return [hit["sessionId"] for hit in bench.api.json(f"{API}/search", {"query": text, "mode": mode})["hits"]]

    return search


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", nargs="?", type=Path, default=Path(__file__).with_suffix(".json"))
    parser.add_argument("--seed", type=int, default=1, help="of the bulk home")
    parser.add_argument("--misses", action="store_true", help="list the queries that each mode misses")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--meaning", type=Path, metavar="FOLDER", help="also by meaning; keeps the model and vectors")
    options = parser.parse_args()
    if options.meaning:
        # The peer's isolation cuts off the network.
        embedding.fetch_model(options.meaning)
    with_peer = not options.no_peer and bool(agentsview.PROGRAM) and agentsview.isolate("tests.bench.recall")
    labelled = json.loads(options.set.read_text("utf-8"))
    queries = labelled["queries"]
    kinds = list(dict.fromkeys(query["kind"] for query in queries))
    with tempfile.TemporaryDirectory(prefix="dshadmin-recall-") as folder:
        bench = Bench(Path(folder), "500", options.seed, with_peer)
        ids = plant(labelled["sessions"], bench.home, options.seed)
        bench.first_sync()
        if options.meaning:
            run([sys.executable, "-m", embedding.__name__, options.meaning], bench.environment)
        print(f"| Search | {' | '.join(kinds)} | Median |\n{'|---' * (len(kinds) + 2)}|")
        with bench.serving():
            for mode in modes_of(bench):
                try:
                    measure(mode, hits_in(bench, mode), queries, ids, options.misses)
                except SystemExit as refusal:
                    print(f"| {mode} | not available: {refusal} |")
        if bench.peer:
            bench.peer.sync(first=True)
            with bench.peer.serving() as server:
                measure("agentsview", lambda text: agentsview.sessions_found(server, text), queries, ids, False)
        elif not options.no_peer:
            print("\nagentsview is left out: it needs the bench extra, and Linux's unshare to keep it offline.")


if __name__ == "__main__":
    main()
