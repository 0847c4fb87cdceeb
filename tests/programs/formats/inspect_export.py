"""inspect_export.py otf2|perfetto|sql ARGUMENT: reads an export with the format's own library, and prints JSON."""
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any


def otf2_events(anchor: str) -> Any:
    """How many events there are of each kind, and the bytes sent and received."""
    import otf2  # type: ignore

    counts: Counter[str] = Counter()
    with otf2.reader.open(anchor) as trace:
        for _, event in trace.events:
            kind = type(event).__name__
            counts[kind] += 1
            counts["received" if "ecv" in kind else "sent"] += getattr(event, "msg_length", 0)
    return counts


def perfetto_tracks(path: str) -> Any:
    """Follows the events in the order of time, as Perfetto's trace processor does."""
    from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos  # type: ignore

    trace = protos.Trace.FromString(Path(path).read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "some fields are unknown to Perfetto"
    tracks = {each.track_descriptor.uuid: each.track_descriptor for each in trace.packet}
    names = {name.iid: name.name for each in trace.packet for name in each.interned_data.event_names}
    stacks: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
    found: dict[str, Any] = {"slices": Counter(), "nanoseconds": Counter(), "counters": {}, "flows": 0}
    flying: set[int] = set()
    for packet in sorted((each for each in trace.packet if each.HasField("track_event")), key=lambda p: p.timestamp):
        event = packet.track_event
        track = tracks[event.track_uuid]
        if event.type == protos.TrackEvent.TYPE_SLICE_BEGIN:
            stacks[track.uuid].append((names[event.name_iid], packet.timestamp))
        elif event.type == protos.TrackEvent.TYPE_SLICE_END:
            name, start = stacks[track.uuid].pop()
            found["slices"][name] += 1
            found["nanoseconds"][name] += packet.timestamp - start
        else:
            assert event.type == protos.TrackEvent.TYPE_COUNTER and track.HasField("counter")
            found["counters"][track.name] = event.double_counter_value
        flying.update(event.flow_ids)
        for flow in event.terminating_flow_ids:
            flying.remove(flow)
            found["flows"] += 1
    assert not flying and not any(stacks.values())
    return found


def sql(query: str) -> Any:
    import duckdb  # type: ignore

    return duckdb.sql(query).fetchall()


print(json.dumps({"otf2": otf2_events, "perfetto": perfetto_tracks, "sql": sql}[sys.argv[1]](sys.argv[2])))
