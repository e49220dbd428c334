"""What the alert observer writes: alerts and their deliveries."""
