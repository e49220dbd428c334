"""The general crawl: the frontier, the Bloom filter, the topic filter and PageRank."""
