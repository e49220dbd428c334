"""An observer, installed as a user's would be, that writes down every event it is given."""

import os
from pathlib import Path

from pricewire.observers import PriceEvent

_FILE = "CHAOS_WITNESS_FILE"


class Witness:
    def __init__(self) -> None:
        self._file = os.open(os.environ[_FILE], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    async def on_event(self, event: PriceEvent) -> None:
        os.write(self._file, f"{event.model_dump_json()}\n".encode())


def install(folder: Path) -> dict[str, str]:
    """The variables with which a process finds this observer."""
    package = folder / "chaos_witness-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: chaos-witness\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[pricewire.observers]\nwitness = {__name__}:Witness\n")
    return {"PYTHONPATH": str(folder), _FILE: str(folder / "witnessed")}


def witnessed(folder: Path) -> list[PriceEvent]:
    return [PriceEvent.model_validate_json(line) for line in (folder / "witnessed").read_text().splitlines()]
