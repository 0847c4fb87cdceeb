"""write_otf2.py FOLDER: has OTF2's own library write a run with known answers.

Times are microseconds. In each of STEPS steps of 100, rank 1 waits 30 for a message from rank 0, on a
communicator that lists the ranks backwards. Then rank 1 polls 50 long for a last message, and rank 0 waits 20
in a nonblocking barrier. Rank 1 has ids of its own, and a clock that is ahead and runs twice as fast.
"""
import sys
from contextlib import contextmanager
from typing import Any, Iterator

import _otf2  # type: ignore
import otf2  # type: ignore

STEPS = 5000
END = 100 * STEPS + 1000
NAMES = ["MPI_Init", "MPI_Send", "MPI_Irecv", "MPI_Wait", "MPI_Test", "MPI_Ibarrier", "MPI_Finalize", "solve", "helper"]


def ticks(rank: int, time: int) -> int:
    return 10**9 + (5000 + 2 * time if rank == 1 else time)


def write(trace: Any) -> None:
    define = trace.definitions
    node = define.system_tree_node("n0")
    groups = [define.location_group(f"MPI Rank {rank}", system_tree_parent=node) for rank in (0, 1)]
    mains = [define.location("main", group=group) for group in groups]
    helper = define.location("helper", group=groups[0])
    define.group("", group_type=otf2.GroupType.COMM_LOCATIONS, paradigm=otf2.Paradigm.MPI, members=mains)
    backwards = define.group("b", group_type=otf2.GroupType.COMM_GROUP, paradigm=otf2.Paradigm.MPI, members=[1, 0])
    comm = define.comm("backwards", backwards)
    regions = [define.region(name) for name in NAMES]
    cycles = define.metric("cycles", unit="#", metric_mode=otf2.MetricMode.ACCUMULATED_START)
    writers = [trace.event_writer_from_location(location) for location in mains + [helper]]

    own = _otf2.Archive_GetDefWriter(trace.handle, mains[1]._ref)
    mapping = _otf2.IdMap_Create(_otf2.ID_MAP_DENSE, len(NAMES))
    for nth in range(len(NAMES)):
        _otf2.IdMap_AddIdPair(mapping, nth, len(NAMES) - 1 - nth)
    _otf2.DefWriter_WriteMappingTable(own, _otf2.MAPPING_REGION, mapping)
    for time in (0, END):
        _otf2.DefWriter_WriteClockOffset(own, ticks(1, time), ticks(0, time) - ticks(1, time), 0.0)

    @contextmanager
    def inside(place: int, name: str, start: int, end: int) -> Iterator[tuple[Any, int, int]]:
        nth = NAMES.index(name)
        region = regions[len(NAMES) - 1 - nth if place == 1 else nth]
        writers[place].enter(ticks(place, start), region)
        yield writers[place], ticks(place, start), ticks(place, end)
        writers[place].leave(ticks(place, end), region)

    def call(place: int, name: str, start: int, end: int) -> None:
        with inside(place, name, start, end):
            pass

    def send(place: int, time: int) -> None:
        with inside(place, "MPI_Send", time, time + 5) as (events, start, _):
            events.mpi_send(start, 0, comm, 7, 8)

    def post(time: int, request: int) -> None:
        with inside(1, "MPI_Irecv", time, time + 1) as (events, start, _):
            events.mpi_irecv_request(start, request)

    for rank in (0, 1):
        call(rank, "MPI_Init", 0, 100)
    with inside(0, "solve", 100, END - 900), inside(1, "solve", 100, END - 900):
        for step in range(STEPS):
            time = 100 + 100 * step
            writers[0].metric(ticks(0, time), cycles, 3 * step)
            writers[0].parameter_int(ticks(0, time), define.parameter("step", otf2.ParameterType.INT64), step)
            send(0, time + 50)
            post(time + 10, step)
            with inside(1, "MPI_Wait", time + 20, time + 60) as (events, _, end):
                events.mpi_irecv(end, 1, comm, 7, 8, step)

    time = END - 800
    with inside(2, "helper", time, time + 100):
        send(2, time + 60)
    post(time, STEPS)
    for poll in range(time + 10, time + 65, 5):
        with inside(1, "MPI_Test", poll, poll + 5) as (events, _, end):
            if poll < time + 60:
                events.mpi_request_test(end, STEPS)
            else:
                events.mpi_irecv(end, 1, comm, 7, 8, STEPS)

    for rank, time in enumerate((END - 500, END - 479)):
        with inside(rank, "MPI_Ibarrier", time, time + 1) as (events, start, _):
            events.non_blocking_collective_request(start, 1)
        with inside(rank, "MPI_Wait", time + 1, END - 400) as (events, _, end):
            events.non_blocking_collective_complete(end, otf2.CollectiveOp.BARRIER, comm, 2**32 - 1, 0, 0, 1)
        call(rank, "MPI_Finalize", END - 100, END)


with otf2.writer.open(sys.argv[1], timer_resolution=10**6, chunk_size_events=256 * 1024) as archive:
    write(archive)
