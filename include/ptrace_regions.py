"""Named regions for ptrace-run, in Python. They do nothing untraced.

    with region("assemble"):
        ...

`@region("assemble")` marks a whole function.
"""

import ctypes
from contextlib import contextmanager
from typing import Iterator

_process = ctypes.PyDLL(None)
_begin = getattr(_process, "ptrace_run_region_begin", None)
_end = getattr(_process, "ptrace_run_region_end", None)


@contextmanager
def region(name: str) -> Iterator[None]:
    if _begin is None or _end is None:
        yield
        return
    text = name.encode(errors="replace")
    _begin(text, ctypes.c_size_t(len(text)))
    try:
        yield
    finally:
        _end()
