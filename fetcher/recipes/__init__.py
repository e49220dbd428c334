"""Reading an offer without the browser. It rests on one rule: a page with the same inputs gives the same reading.

A page's inputs are its HTML and the answers to its requests. `learn` turns a render's `Recording` into a `Program`, by
experiments that show which parts of the inputs may vary. `replay` fetches the inputs again, and `run` reads them.
"""
