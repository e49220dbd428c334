"""Step 1: from bytes to a page's elements, text, amounts and landmarks."""
