"""The other crawlers, each in a process of its own."""
