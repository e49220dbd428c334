"""All that the server, the dashboard and the command line may use of ingest."""

from pricewire.ingest.corrections import import_history, prune_history, strike_point
from pricewire.ingest.service import IngestService
from pricewire.ingest.store import read_totals

__all__ = ["IngestService", "import_history", "prune_history", "read_totals", "strike_point"]
