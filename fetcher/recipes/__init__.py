"""Reading an offer without the browser: the same inputs give the same reading.

`learn` turns a render's `Recording` into a `Program` by experiments, and `run` applies that to later inputs.
"""
