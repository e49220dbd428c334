"""A query-triggered, real-time price crawler."""
