#!/usr/bin/env python3
"""layered.py callers|trace|capped JSON LAYOUT: checks a profile or a trace of layered.c."""
import json
import pathlib
import sys

result = json.loads(pathlib.Path(sys.argv[2]).read_text(encoding="utf-8"))
hosts = [int(word) for word in sys.argv[3].split("+")]
npes = sum(hosts)
lines = pathlib.Path(__file__).with_name("layered.c").read_text(encoding="utf-8").splitlines()
marks = {f"layered.c:{n}": text.split("at: ")[1].split()[0]
         for n, text in enumerate(lines, 1) if "/* at: " in text}


def callers_of(mark):
    site = next(row for row in result["sites"] if marks.get(row["site"]) == mark)
    for total in "calls", "bytes":
        assert sum(path[total] for path in site["callers"]) == site[total], site
    return site, {" ".join(f"{frame['function']}:{marks[frame['site']]}" for frame in path["frames"]): path
                  for path in site["callers"]}


def callers():
    site, paths = callers_of("add")
    often = paths.pop("layer_add:layer main:often")
    assert list(paths) == ["layer_add:layer main:seldom"], paths
    assert often["estimated"] and abs(often["calls"] / site["calls"] - npes / (npes + 1)) < 0.12, site
    near = sum(count * count for count in hosts)
    for name, pairs in ("self", 2 * npes), ("host", near - npes), ("network", npes * npes - near):
        assert site["to_" + name] == {"operations": 30000 * pairs, "bytes": 240000 * pairs}, site
    _, paths = callers_of("barrier")
    assert [(path["calls"], path["estimated"]) for path in paths.values()] == [(npes, False)] * 2
    assert paths["main:late"]["wait_seconds"] > 0.15, paths


def events(name):
    return [event for event in result["traceEvents"] if event["name"] == name]


def trace():
    assert result["otherData"]["dropped_events"] == 0
    assert len(events("process_name")) == npes
    assert len(events("shmem_sync_all")) == 100 * npes
    assert [(event["cat"], event["args"]["target"]) for event in events("shmem_putmem")] == [
        ("transfer", (pe + 1) % npes) for pe in range(npes)]
    barriers = events("shmem_barrier_all")
    assert barriers[2]["args"]["site"] == 'odd"\\<b>\ufffd.c:7', barriers[2]
    assert max(barriers[1::3], key=lambda event: event["ts"])["pid"] == npes - 1, barriers
    # Nobody leaves a barrier before all have come, if the clocks agree.
    error = 2 * result["otherData"]["clock_error_us"]
    assert error < 100000, error
    for one in [barriers[i::3] for i in range(3)] + [events("shmem_sync_all")[i::100] for i in range(100)]:
        assert max(e["ts"] for e in one) <= min(e["ts"] + e["dur"] for e in one) + error, one


def capped():
    notes = events("later events dropped")
    assert len(notes) == npes, notes
    assert sum(note["args"]["dropped"] for note in notes) == result["otherData"]["dropped_events"]
    assert pathlib.Path(sys.argv[2]).stat().st_size <= 16384


{"callers": callers, "trace": trace, "capped": capped}[sys.argv[1]]()
