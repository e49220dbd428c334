"""The sizes, colours and versions that a page offers, and which of them a reading is about."""
