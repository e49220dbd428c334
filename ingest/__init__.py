"""Stores readings, and announces what changed."""

from pricewire.ingest.service import Ingest

__all__ = ["Ingest"]
