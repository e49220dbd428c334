"""All that the server, the dashboard and the command line may use of ingest."""

from pricewire.ingest.corrections import delete_readings, import_history, prune_history, restore_readings, strike_point
from pricewire.ingest.service import IngestService
from pricewire.ingest.store import read_totals

__all__ = [
    "IngestService",
    "delete_readings",
    "import_history",
    "prune_history",
    "read_totals",
    "restore_readings",
    "strike_point",
]
