"""Read a page's price."""
