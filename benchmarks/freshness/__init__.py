"""The share of views that see an outdated price, under each policy for spending one budget of fetches."""
