"""What every service shares: messages, money, URLs, settings, storage, the bus and the address guard."""
