"""Files in and out: watch lists to import, offers and history to export."""
