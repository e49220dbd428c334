"""Step 2: the products and offers that a page declares to machines."""
