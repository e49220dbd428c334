"""When each offer is checked next, and the stored queue that results from that."""
