"""Checking many offers with one request. A bulk reply only confirms what a page has shown."""
