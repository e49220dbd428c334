"""What the crawler writes: crawls, their frontier, links and ranks."""
