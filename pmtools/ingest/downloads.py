"""Rows from `pmtools fetch`. They come in memory, and their units, dates and clock are known."""

from pmtools.errors import DataError
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.assemble.collection import Collection
from pmtools.ingest.options import Options
from pmtools.ingest.parse.readings import Readings, Resolution, parse_table
from pmtools.ingest.parse.times.stamp import Stamp
from pmtools.ingest.providers.catalogue import load_formats
from pmtools.ingest.providers.description import ORDINARY
from pmtools.ingest.read.files import InputFrame
from pmtools.ingest.recognise.tables import TableReader
from pmtools.table.files.read import reading
from pmtools.table.schema import is_guidance


def collect_reply(reply: InputFrame, options: Options) -> Collection:
    """Parse rows that are laid out as a provider's files are."""
    collection = Collection(options.ledger)
    context = FileContext(reply.name, options, date_orders={})
    with reading(reply.name, "the service may have changed its replies"):
        for table in TableReader(options).tables_in_frame(reply):
            for readings in parse_table(table, context):
                if not readings.frame.is_empty():
                    collection.add(readings, reply, order=0)
    if not collection.observations:
        raise DataError(f"{reply.name}: the reply has no row with a time")
    return collection


def collect_parsed(table: InputFrame, options: Options) -> Collection:
    """Take rows that have our columns, units and clock. Parsing them again could only guess wrongly."""
    collection = Collection(options.ledger)
    if is_guidance(table.rows.columns):
        collection.add_guidance(table.rows, table, order=0)
    else:
        provider = load_formats(ORDINARY)[0]
        collection.add(Readings(table.rows, Resolution.SUB_DAILY, provider, Stamp.START), table, order=0)
    return collection
