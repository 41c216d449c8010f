"""From files as they were downloaded to one observation table, in four stages.

| Stage        | Does                                                | Hands on   |
|--------------|-----------------------------------------------------|------------|
| `read/`      | unpacks folders and archives, splits bytes to cells | InputFile  |
| `recognise/` | finds the header, the provider and each column      | RawTable   |
| `parse/`     | reads times, stations, numbers, flags and units     | Readings   |
| `assemble/`  | merges the files, cleans, averages, joins weather   | CleanTable |

What one provider's files mean is not in those stages, but in its description in `providers/`.
A table with a column `issued` takes its last two stages in `guidance/`.
Each stage tells `accounting/` what it did with the cells. That folder also words the advice for an unclear table.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pmtools.errors import DataError, UsageError
from pmtools.ingest.accounting.advice import on_unknown_columns
from pmtools.ingest.accounting.context import DateOrders, FileContext
from pmtools.ingest.assemble.clean_table import CleanTable, assemble
from pmtools.ingest.assemble.collection import Collection
from pmtools.ingest.assemble.quality import without_future
from pmtools.ingest.assemble.weather import Weather
from pmtools.ingest.guidance.assemble import all_guidance, clean_batches, shortest_period
from pmtools.ingest.guidance.parse import parse_guidance
from pmtools.ingest.guidance.rows import as_written
from pmtools.ingest.options import Options
from pmtools.ingest.parse.readings import parse_table
from pmtools.ingest.parse.repeats import SHEETS_PER_FILE
from pmtools.ingest.parse.times.dates import AmbiguousDates
from pmtools.ingest.providers.description import ORDINARY, ROLES
from pmtools.ingest.read.files import InputFile, NotATable, input_files
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.recognise.tables import TableReader
from pmtools.table.files.read import reading

_IF_UNREADABLE = "check that the file is whole"


def ingest(paths: Sequence[Path], options: Options) -> CleanTable:
    """Read files, folders and archives of any known source as one clean table."""
    return clean(collect(paths, options), options)


def clean(collection: Collection, options: Options) -> CleanTable:
    """The last stage."""
    station_lists = station_lists_of(collection, options)
    if collection.guidance:
        rows = all_guidance(collection, options)
        batches = map(as_written, clean_batches(rows, station_lists, options))
        return CleanTable(batches, shortest_period(rows), collection.format)
    weather = _read_weather(collection, station_lists, options)
    return assemble(collection, station_lists, weather, options)


def station_lists_of(collection: Collection, options: Options) -> list[RawTable]:
    return _read_station_lists(options.stations, options) if options.stations else collection.station_lists


def collect(paths: Sequence[Path], options: Options) -> Collection:
    """Read, recognise and parse each file."""
    collection = Collection(options.ledger)
    try:
        _add_files(paths, collection, options)
    finally:
        # What was understood helps most when a file is refused.
        options.ledger.report_notes()
    collection.finish(paths, options)
    return collection


def _add_files(paths: Sequence[Path], collection: Collection, options: Options) -> None:
    reader = TableReader(options)
    date_orders: DateOrders = {}
    # Files whose dates could be day-first or month-first wait, as another file may settle that.
    waiting: dict[int, InputFile] = {}

    files = input_files(paths)
    for number, (file, tables) in enumerate(reader.tables_of_each(files)):
        with _faults_of(file, collection):
            try:
                _parse_file(file, number, tables, collection, FileContext(file.name, options, date_orders))
            except AmbiguousDates:
                waiting[number] = file
    for number, file in waiting.items():
        with _faults_of(file, collection):
            _parse_file(file, number, reader.tables(file), collection, FileContext(file.name, options, date_orders))


def _parse_file(
    file: InputFile, file_number: int, tables: Iterator[RawTable], collection: Collection, context: FileContext
) -> None:
    """Add what one file's tables hold to the collection."""
    is_useful = False
    has_stations = False
    sheet_numbers: dict[str, int] = {}
    for table in tables:
        header = table.header
        if header.is_guidance:
            collection.note_names(table)
            sheet_number = sheet_numbers.setdefault(table.sheet_name, len(sheet_numbers))
            frame = parse_guidance(table, context)
            if not frame.is_empty():
                collection.add_guidance(frame, file, order=file_number * SHEETS_PER_FILE + sheet_number)
                is_useful = True
            continue
        if header.is_name_list:
            collection.name_lists.append(table)
            context.explain(f"sheet '{table.sheet_name}'", "stations' names from")
            continue
        if header.time_column is None or (header.is_station_list and not file.named_by_user):
            collection.station_lists.append(table)
            context.explain("read as a list of stations")
            is_useful = True
            continue
        # A table without a known measurement is taken only if the user pointed at it: a named file's first sheet.
        is_further_sheet = len(sheet_numbers) > 0 and table.sheet_name not in sheet_numbers
        if not header.has_measurements and (is_further_sheet or not file.named_by_user):
            if len(table.rows):
                context.explain(f"sheet '{table.sheet_name}'" if table.sheet_name else "a table", "no measurements in")
                unused = set(range(len(header.names))) - header.positions_of(ROLES)
                context.unknown_names.update({header.names[position].strip(): None for position in sorted(unused)})
                has_stations |= "station" in header.roles
            continue
        has_stations |= "station" in header.roles

        collection.note_names(table)
        sheet_number = sheet_numbers.setdefault(table.sheet_name, len(sheet_numbers))
        for readings in parse_table(table, context):
            if context.options.feed:
                past = without_future(readings.frame, file.name)
                past = context.ledger.drop_difference(readings.frame, past, "values stamped in the future")
                readings = replace(readings, frame=past)
            if not readings.frame.is_empty():
                collection.add(readings, file, order=file_number * SHEETS_PER_FILE + sheet_number)
                is_useful = True
    if is_useful:
        return
    # One such file among many is only a gap.
    names = [name for name in context.unknown_names if name]
    if names:
        collection.skip(file, on_unknown_columns(names, has_stations))
    else:
        collection.skip(file, "it has no rows of measurements")


@contextmanager
def _faults_of(file: InputFile, collection: Collection) -> Iterator[None]:
    """Put the file's name on its errors. If it is no table, and only came along with others, skip it."""
    with reading(file.name, _IF_UNREADABLE):
        try:
            yield
        except NotATable as fault:
            if file.named_by_user:
                raise
            collection.skip(file, str(fault))


def _read_station_lists(path: Path, options: Options) -> list[RawTable]:
    reader = TableReader(Options(source=ORDINARY, encoding=options.encoding))
    station_lists: list[RawTable] = []
    for file in input_files([path]):
        with reading(file.name, _IF_UNREADABLE):
            try:
                station_lists += reader.tables(file)
            except NotATable:
                raise DataError("a list of stations needs columns such as station, lat and lon") from None
    return station_lists


def _read_weather(collection: Collection, station_lists: list[RawTable], options: Options) -> Weather | None:
    """The files given as weather, or else those among the input that hold nothing else."""
    if options.weather and collection.weather:
        raise UsageError("some files hold only weather and no station; give all of those to --weather")
    # The flags describe the stations' files. Only their zone is true of the weather too.
    zone = {key: value for key, value in options.overrides.items() if key == "zone"}
    weather_options = Options(overrides=zone, is_derived=options.is_derived)
    stores = collection.weather
    if options.weather:
        given = collect(options.weather, weather_options)
        if given.guidance:
            raise DataError("--weather takes observed weather, and this is guidance; give it to train and predict")
        stores = given.observations
    if not stores:
        return None
    return Weather(stores, station_lists, weather_options)
