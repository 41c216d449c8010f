"""The site's folder: what it remembers, and how it is replaced."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec

from pmtools.errors import DataError, UsageError, first_line
from pmtools.ingest.archive.file import holding
from pmtools.progress import log
from pmtools.report.bulletin.contents import Bulletin, Message
from pmtools.table.files.write import open_output, require_parent_folder
from pmtools.table.time.steps import HOUR

DATA = "bulletin.json"
FEED = "feed.atom"
STATIONS = "stations.geojson"
MESSAGES = "cap"
# Its presence says that the site's files are ours to replace.
_OWN = ".pmtools"
# In it: the names of the files that the last run wrote. All others are the user's, and stay.
_WRITTEN = "files"


class _Remembered(msgspec.Struct):
    issued: datetime
    messages: list[Message]


def check_site_folder(folder: Path) -> None:
    if folder.is_file() or (not folder.exists() and folder.suffix.lower() in (".html", ".json", ".txt", ".csv")):
        raise UsageError(f"a site is a folder, so write -o www/ and not {folder}; for the plain lines, leave out -o")
    require_parent_folder(folder)
    # A site that was copied without its hidden folder is known by its data.
    if (folder / _OWN).is_dir() or _remembered(folder, quiet=True):
        return
    for name in ("index.html", DATA, FEED, STATIONS):
        if (folder / name).exists():
            raise DataError(
                f"{folder / name} is not a bulletin's, and would be replaced; move it, or name another folder"
            )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Two runs at once would each send the same warning."""
    (folder / _OWN).mkdir(parents=True, exist_ok=True)
    with holding(folder / _OWN / "lock", folder):
        yield


def earlier_messages(folder: Path, new: Bulletin) -> list[Message]:
    """What the site has sent. It is not replaced by older forecasts than its own."""
    remembered = _remembered(folder)
    if remembered is None:
        return []
    # Two files of one run differ by a little.
    if new.issued + HOUR < remembered.issued:
        raise DataError(
            f"{folder} has a bulletin of {remembered.issued:%Y-%m-%d %H:%M}, and these forecasts are older; "
            "to replay the past, name another folder"
        )
    return remembered.messages


def _remembered(folder: Path, quiet: bool = False) -> _Remembered | None:
    try:
        return msgspec.json.decode((folder / DATA).read_bytes(), type=_Remembered)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        # A warning that is sent twice does less harm than one that is held up.
        if not quiet:
            log.warning(f"{folder / DATA} cannot be read ({first_line(error)}), so warnings in force are sent again")
        return None


def replace_site(folder: Path, files: dict[str, bytes]) -> None:
    """Write every file aside, then move them all in. A run that fails before that leaves the old site as it was.

    The folder itself stays, since it may be a web server's root or a mount, and may hold the user's own files.
    """
    drafts = folder / _OWN / "drafts"
    shutil.rmtree(drafts, ignore_errors=True)
    try:
        (drafts / MESSAGES).mkdir(parents=True)
        for name, content in files.items():
            with open_output(drafts / name) as file:
                file.write(content)
        (folder / MESSAGES).mkdir(exist_ok=True)
        # Messages come before what links to them. The memory comes last, so a kill never loses a warning.
        for name in sorted(files, key=lambda name: (name == DATA, not name.startswith(MESSAGES))):
            (drafts / name).replace(folder / name)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    listed = folder / _OWN / _WRITTEN
    earlier = listed.read_text(encoding="utf-8").splitlines() if listed.exists() else []
    for path in [*folder.glob("index.*.html"), *(folder / MESSAGES).glob("*.xml")]:
        name = path.relative_to(folder).as_posix()
        if name in earlier and name not in files:
            path.unlink()
    with open_output(listed) as file:
        file.write("\n".join(files).encode())
