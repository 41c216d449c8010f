"""What an archive's rows cannot show, kept in a hidden file beside it so that the table stays a plain one.

The notes may be missing or out of date, as after a copy or a kill. An update is then only more careful.
"""

import json
from dataclasses import dataclass, field
from datetime import timedelta

import polars as pl

from pmtools.ingest.archive.file import Archive
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.parse.times.stamp import Stamp
from pmtools.table.files.read import reading
from pmtools.table.files.write import open_output
from pmtools.table.measurements.resampling import KEYS
from pmtools.table.schema import TIME

# A station's counts are kept for this many of its newest periods: three weeks of hours, or 16 months of days.
COUNTED_PERIODS = 500
_METADATA_KEY = "pmtools"


def no_counts() -> pl.DataFrame:
    return pl.DataFrame(schema={"station": pl.String, "time": TIME})


@dataclass(frozen=True)
class Notes:
    step: timedelta | None = None
    # How the feeds of each station have been stamped, where that is known.
    stamps: dict[str, Stamp] = field(default_factory=dict)
    # For each mean: its value, and its marks READINGS and INVALID. They count only while the archive has that value.
    counts: pl.DataFrame = field(default_factory=no_counts)

    @classmethod
    def of(cls, archive: Archive) -> "Notes":
        path = archive.notes_path
        if archive.stored is None or not path.exists():
            return cls()
        content = path.read_bytes()
        with reading(str(path), "remove it, as the archive is whole without it"):
            facts = json.loads(pl.read_parquet_metadata(content)[_METADATA_KEY])
            counts = pl.read_parquet(content)
        stamps = {station: Stamp(stamp) for station, stamp in facts["stamps"].items()}
        # Another program may have made the archive again since.
        is_current = facts["time_count"] == len(archive.stored.times)
        step = timedelta(seconds=facts["step_seconds"]) if is_current else None
        return cls(step, stamps, counts)

    def revised(self, step: timedelta, stamps: dict[str, Stamp], new_counts: list[pl.DataFrame]) -> "Notes":
        counts = pl.concat([self.counts, *new_counts], how="diagonal_relaxed")
        counts = counts.unique(KEYS, keep="last").sort(KEYS)
        age = pl.col("time").cum_count(reverse=True).over("station")
        telling = (Stamp.START, Stamp.END, Stamp.FROM_ZERO, Stamp.ONCE_READ_AS_STARTS)
        known = {station: stamp for station, stamp in stamps.items() if stamp in telling}
        # Once a station has had a feed stamped at the ends, each later one must say which it is.
        ends = {station: stamp for station, stamp in self.stamps.items() if stamp is Stamp.END}
        return Notes(step, self.stamps | known | ends, counts.filter(age <= COUNTED_PERIODS))

    def write(self, archive: Archive, new: RowStore) -> None:
        """Once the archive has the rows of `new`."""
        assert self.step is not None
        path = archive.notes_path
        times = new.times if archive.stored is None else pl.concat([archive.stored.times, new.times])
        facts = {"step_seconds": self.step.total_seconds(), "time_count": times.n_unique(), "stamps": self.stamps}
        with open_output(path) as file:
            self.counts.write_parquet(file, compression="lz4", metadata={_METADATA_KEY: json.dumps(facts)})
        archive.give_access(path)
