"""Guesses which parts of a page's inputs may vary, and proves each guess by loading the page offline."""
