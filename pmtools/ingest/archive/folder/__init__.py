"""An archive as a folder of months. An update gives what it would in one file, but reads and writes only a few.

The hidden folder `.pmtools/` holds:

    lock      Nothing. Updates take turns through it.
    notes     What the rows cannot show. The archive is whole without it.
    outline   A few rows of each month. It is rebuilt if it is missing or stale.
    drafts/   The months that an update is writing. They are not part of the archive.
    pending/  That folder, renamed once all are written. Its months are the archive's until they are moved into place.
"""
