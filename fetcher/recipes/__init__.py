"""Learns from renders how a shop's pages can be read without a browser. Nothing here does I/O.

`learning` makes a `Recipe` of what renders showed. Its `calls` are filled in from a page's `facts`, their replies are
cut down to a `view` of the one product, and the `judge` reads that or raises `Doubt`.
"""
