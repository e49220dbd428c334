"""Handing due work to fetchers, and keeping track of it until its result arrives."""
