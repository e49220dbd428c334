"""Benchmarks. Each is a module that checks its own results and prints its figures beside their targets."""
