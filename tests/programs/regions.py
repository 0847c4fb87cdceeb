"""Named regions from Python, in a process that is threaded before it has MPI."""

import importlib
import threading

from ptrace_regions import region

threading.Thread(target=print).start()
importlib.import_module("mpi4py.MPI")
with region("outer"):
    for _ in range(3):
        with region("inner"):
            pass
