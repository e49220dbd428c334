"""From a view to its fresh price and its webhook, beside the released commit."""
