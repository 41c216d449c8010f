"""What all the files hold, sorted into observations, weather, guidance and lists of stations."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.accounting.ledger import Ledger, value_count
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.options import Options
from pmtools.ingest.parse.readings import Readings, Resolution
from pmtools.ingest.parse.repeats import FILE_ORDER
from pmtools.ingest.parse.times.stamp import Stamp
from pmtools.ingest.read.files import FileKind, InputFile, InputFrame
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import fold
from pmtools.progress import log
from pmtools.table.files.read import label
from pmtools.table.grid import NO_STATION
from pmtools.table.schema import MEASUREMENTS, PM25_RAW, POLLUTANTS
from pmtools.table.time.steps import parse_duration

# The rows for one table. Daily rows are kept apart from finer ones until its step is chosen.
Stores = dict[Resolution, RowStore]


class Collection:
    """Add what each file holds, then call `finish`."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.observations: Stores = {}
        # From files that hold weather and nothing else, to be joined to the observations.
        self.weather: Stores = {}
        # By the order of their files, each of which may have a step of its own.
        self.guidance: dict[int, RowStore] = {}
        self.station_lists: list[RawTable] = []
        # Sheets of a workbook of readings that name its stations.
        self.name_lists: list[RawTable] = []
        self.all_parquet = True
        # A file that is stamped in UTC and does not say where its stations are.
        self.file_in_utc: str | None = None
        # Of a feed: how the file that has each station is stamped.
        self.stamps: dict[str, Stamp] = {}

        # Weather is the table itself if no other file turns out to hold observations.
        self._perhaps_weather: list[tuple[Readings, str, int]] = []
        self._has_named_stations = False
        self._has_file_of_several_stations = False
        self._files_without_station: list[str] = []
        self._skipped: list[str] = []
        self._names_seen: set[str] = set()

    @property
    def format(self) -> str:
        """The one to write the table in, unless the user chooses another."""
        return "parquet" if self.all_parquet else "csv"

    def add(self, readings: Readings, file: InputFile | InputFrame, order: int) -> None:
        """Where rows are repeated, those with a higher `order` correct the others."""
        if isinstance(file, InputFile) and file.kind is not FileKind.PARQUET:
            self.all_parquet = False
        if _may_be_weather(readings):
            self._perhaps_weather.append((readings, file.name, order))
            return
        self._add_observations(readings, file.name, order)
        if readings.provider.clock == "UTC" and not readings.provider.zone:
            self.file_in_utc = file.name

    def add_guidance(self, frame: pl.DataFrame, file: InputFile | InputFrame, order: int) -> None:
        if isinstance(file, InputFile) and file.kind is not FileKind.PARQUET:
            self.all_parquet = False
        store = self.guidance.setdefault(order, RowStore())
        store.add(frame.with_columns(pl.lit(order, pl.Int64).alias(FILE_ORDER)))
        store.files.append(file.name)

    def skip(self, file: InputFile, reason: str) -> None:
        self._skipped.append(f"{file.name}: {reason}")

    def note_names(self, table: RawTable) -> None:
        """Remember what --rename could apply to: the table's columns, and the variables of a long one."""
        self._names_seen.update(table.header.positions)
        variables = table.role("variable") if table.provider.rename else None
        if variables is not None:
            self._names_seen.update(fold(name) for name in variables.cast(pl.String).drop_nulls().unique())

    def finish(self, paths: Sequence[Path], options: Options) -> None:
        """Decide what is weather, and refuse or report what only all the files together can show."""
        self._sort_out_weather()
        if self.guidance and self.observations:
            guidance, observations = (next(iter(kind.values())).files[0] for kind in (self.guidance, self.observations))
            raise DataError(
                f"{guidance} is guidance, as it has a column issued, but {observations} holds observations; "
                "run etl on each kind separately"
            )
        if not self.observations and not self.guidance:
            if self._skipped:
                raise DataError(self._skipped[0])
            raise DataError(f"{listing(map(label, paths))} holds no observations; name files that do")
        for fault in self._skipped:
            log.warning(f"skipped {fault}")
        if self._has_named_stations and self._files_without_station:
            file_name = self._files_without_station[0]
            raise DataError(f"{file_name} names no station but other files do; {self._how_to_name(file_name)}")
        for old_name in options.overrides.get("rename", {}):
            if fold(old_name) not in self._names_seen:
                log.warning(f"--rename: no file has '{old_name}'; check its spelling")

    def _how_to_name(self, file_name: str) -> str:
        if self._has_file_of_several_stations:
            return f"give it one first, with `pmtools etl {file_name} --station NAME -o NEW`"
        return "if each file is a station, name them all after their files with --station-from-name"

    def _sort_out_weather(self) -> None:
        # Taken before the loop, which may add observations.
        has_named_stations = self._has_named_stations
        resolutions = set(self.observations)
        for readings, file_name, order in self._perhaps_weather:
            # Beside one unnamed station, a plain table of the same resolution is just more of that station's columns.
            is_from_elsewhere = readings.provider.weather or readings.resolution not in resolutions
            if has_named_stations or (resolutions and is_from_elsewhere):
                _store(self.weather, readings, file_name, order)
                self._ledger.merged += value_count(readings.frame)
            else:
                self._add_observations(readings, file_name, order)

    def _add_observations(self, readings: Readings, file_name: str, order: int) -> None:
        _store(self.observations, readings, file_name, order)
        if readings.stamp:
            self._note_stamp(readings.frame["station"].unique(), readings.stamp)
        if _names_no_station(readings):
            self._files_without_station.append(file_name)
        else:
            self._has_named_stations = True
            stations = readings.frame["station"]
            self._has_file_of_several_stations |= (stations != stations[0]).any()

    def _note_stamp(self, stations: pl.Series, stamp: Stamp) -> None:
        for station in stations:
            # A station's files are taken to be stamped alike, so one that shows an hour 0 speaks for all.
            if self.stamps.get(station) is not Stamp.FROM_ZERO:
                self.stamps[station] = stamp


def _store(stores: Stores, readings: Readings, file_name: str, order: int) -> None:
    store = stores.setdefault(readings.resolution, RowStore())
    store.add(readings.frame.with_columns(pl.lit(order, pl.Int64).alias(FILE_ORDER)))
    store.files.append(file_name)
    store.providers.add(readings.provider)
    if readings.provider.every:
        store.provider_step = parse_duration(readings.provider.every)


def _may_be_weather(readings: Readings) -> bool:
    columns = set(readings.frame.columns)
    if columns & {*POLLUTANTS, PM25_RAW}:
        return False
    if readings.provider.weather:
        return True
    return _names_no_station(readings) and bool(columns & set(MEASUREMENTS))


def _names_no_station(readings: Readings) -> bool:
    return bool(readings.frame["station"][0] == NO_STATION)
