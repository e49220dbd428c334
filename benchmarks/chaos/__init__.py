"""Known price changes go through Pricewire while its parts are killed, frozen, restarted and fed bad messages."""
