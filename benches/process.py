"""What Linux says of a running process."""

import resource
import time
from pathlib import Path


def children_cpu_seconds() -> float:
    """The processor time of all the child processes that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads, past and present, to the nanosecond."""
    # The id that clock_getcpuclockid(3) gives, which Python does not wrap.
    return time.clock_gettime(~pid << 3 | 2)


def peak_megabytes(pid: int) -> float:
    """The most memory that it has had resident."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6
