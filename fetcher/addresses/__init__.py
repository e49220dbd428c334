"""What redirects and canonical links say about where an offer lives."""
