"""Fetches what the scheduler lends: by replaying a learned request, by plain HTTP, or in a browser."""
