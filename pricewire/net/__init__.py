"""Outbound connections: the address guard, its proxy, and the clients of Pricewire's own HTTP API."""
