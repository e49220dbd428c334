"""A zip file that cannot expand without bound."""

import zipfile
import zlib
from typing import BinaryIO, cast

from pricewire.core.textfile import BadFile

MAX_ARCHIVE_BYTES = 4_000_000_000
MAX_EXPANDED_BYTES = 250_000_000
_MAX_DIRECTORY_BYTES = 100_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, UnicodeDecodeError, OverflowError)


class BoundedZip:
    """Members are only ever read into memory, and all that is read comes out of one allowance."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        self._allowance = MAX_EXPANDED_BYTES
        if file.seek(0, 2) > MAX_ARCHIVE_BYTES:
            raise BadFile(f"{name}: too large (the limit is {MAX_ARCHIVE_BYTES / 1e9:g} GB)")
        try:
            self._zip = zipfile.ZipFile(cast(BinaryIO, _ShortReads(file, name)))
        except _DAMAGE as error:
            raise BadFile(f"{name}: the zip file is damaged or incomplete") from error
        self.members = {info.filename.replace("\\", "/"): info for info in self._zip.infolist() if not info.is_dir()}

    def read(self, member: str, limit: int = MAX_EXPANDED_BYTES) -> bytes:
        """Raises `ValueError` if this member cannot be read, and `BadFile` if the archive is past its limit."""
        info = self.members[member]
        if info.flag_bits & 1:
            raise BadFile(f"{self.name}: the zip file is protected by a password")
        # `zipfile` puts no bound on what the other methods expand to.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadFile(f"{self.name}: the zip file must use ordinary (deflate) compression")
        if info.file_size > limit:
            raise ValueError(f"{member} is larger than {limit / 1e6:g} MB")
        self.spend(info.file_size)
        try:
            with self._zip.open(info) as content:
                return b"".join(iter(lambda: content.read(1 << 20), b""))
        except _DAMAGE as error:
            raise ValueError(f"{member} is damaged") from error

    def spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise BadFile(f"{self.name}: too large (it expands to more than {MAX_EXPANDED_BYTES / 1e6:g} MB)")


class _ShortReads:
    """`zipfile` reads the list of members in one call, however long the file claims it is."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            raise BadFile(f"{self._name}: too large (the zip file lists too many members)")
        return self._file.read(size)
