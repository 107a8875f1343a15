"""Timing ours beside peers, in turns, so that the machine's moods hit all alike."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# A peer within this much of our savings counts as saving as much.
AS_MUCH = 0.01


@dataclass(frozen=True)
class Entry:
    name: str
    seconds: float
    savings: float | None = None


@dataclass(frozen=True)
class Race:
    job: str
    table: str
    ours: Entry
    peers: list[Entry]

    @property
    def rival(self) -> Entry:
        """The fastest peer that saves as much or, if none does, the one that saves most."""
        if self.ours.savings is None:
            return min(self.peers, key=lambda peer: peer.seconds)
        equals = [peer for peer in self.peers if peer.savings >= self.ours.savings - AS_MUCH]
        if not equals:
            return max(self.peers, key=lambda peer: peer.savings)
        return min(equals, key=lambda peer: peer.seconds)

    @property
    def ratio(self) -> float:
        return self.rival.seconds / self.ours.seconds


def race(
    job: str,
    table: str,
    runners: dict[str, Callable[..., Any]],
    cases: list[tuple] | int = 5,
    savings: Callable[..., float] | None = None,
    calls: int = 1,
) -> Race:
    """The first runner is ours. Each gets every case; its time is the median, its savings the mean.

    A number of `cases` is that many runs with no arguments. `savings(result, *case)` is untimed.
    """
    cases = [()] * cases if isinstance(cases, int) else cases
    seconds, saved = ({name: [] for name in runners} for _ in range(2))
    for case in cases:
        for name, run in runners.items():
            time.sleep(0.05)  # The last runner's idle threads spin for a moment.
            start = time.perf_counter()
            for _ in range(calls):
                result = run(*case)
            seconds[name].append((time.perf_counter() - start) / calls)
            saved[name] += [savings(result, *case)] if savings else []
    ours, *peers = (
        Entry(name, statistics.median(times), statistics.fmean(saved[name]) if savings else None)
        for name, times in seconds.items()
    )
    return Race(job, table, ours, peers)


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def markdown(header: list[str], rows: list[list[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
