"""Records that come in one order and are needed in another, kept on disk once they are many."""

import tempfile
import weakref

import numpy as np

from csloss.errors import InputError

_BYTES_IN_MEMORY = 64 << 20


class Spill:
    """Numbered buckets of records. Within a bucket, records keep the order they came in."""

    def __init__(self, dtype: np.dtype, n_buckets: int) -> None:
        self.dtype, self.sizes = dtype, np.zeros(n_buckets, np.int64)
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._offsets: list[np.ndarray] = []  # For each `add`, where each bucket starts.
        weakref.finalize(self, self._file.close)

    def add(self, records: np.ndarray, buckets: np.ndarray) -> None:
        sizes = np.bincount(buckets, minlength=len(self.sizes))
        self.sizes += sizes
        start = self._file.seek(0, 2)
        self._offsets.append(start + self.dtype.itemsize * np.append(0, sizes.cumsum()))
        small = buckets.astype(np.min_scalar_type(len(sizes)))  # These sort in linear time.
        try:
            self._file.write(records.take(small.argsort(kind="stable")).view(np.uint8).data)
        except OSError as error:
            raise InputError(
                f"cannot sort the log in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from error

    def read(self, first: int, stop: int) -> np.ndarray:
        """The records of the buckets from `first` to before `stop`."""
        records = np.empty(self.sizes[first:stop].sum(), self.dtype)
        room = records.view(np.uint8).data
        for offsets in self._offsets:
            self._file.seek(offsets[first])
            room = room[self._file.readinto(room[: offsets[stop] - offsets[first]]) :]
        return records

    def runs(self, size: int) -> list[tuple[int, int]]:
        """Ranges of buckets that hold about `size` records each, and never none."""
        filled = np.flatnonzero(self.sizes)
        before = self.sizes.cumsum()[filled] - self.sizes[filled]
        firsts = filled[np.unique(before // size, return_index=True)[1]].tolist()
        return list(zip(firsts, [*firsts[1:], len(self.sizes)], strict=False))
