"""Step 3: what is known of each amount, and of the page."""
