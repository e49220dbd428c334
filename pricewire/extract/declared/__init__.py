"""What a page declares to machines: JSON-LD, microdata, RDFa, meta tags and the state of its scripts."""
