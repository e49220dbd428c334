"""Reads a product page: gathers candidates, weighs the evidence, then decides or abstains. No network, no browser."""

from pricewire.extract.explanation import Candidate, Explanation, Source
from pricewire.extract.parse.decoding import decode_page
from pricewire.extract.pins.search import check_rule
from pricewire.extract.reader import explain_page, read_page

__all__ = ["Candidate", "Explanation", "Source", "check_rule", "decode_page", "explain_page", "read_page"]
