"""Acts on price events: alerts, comparison and your own."""
