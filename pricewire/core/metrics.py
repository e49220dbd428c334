"""What each process counts for Prometheus."""

from prometheus_client import Counter, Histogram

EVENTS = Counter("pricewire_events", "Browse and search events accepted.", ["type"])
LEASES = Counter("pricewire_leases", "Leases lent.", ["lane"])
LEASES_LOST = Counter("pricewire_leases_lost", "Leases whose fetcher fell silent.")
FETCHES = Counter("pricewire_fetches", "Leases that this fetcher finished.", ["status", "via"])
FETCH_SECONDS = Histogram("pricewire_fetch_seconds", "Time from a lease to its result.", ["via"])
CHECKS = Counter("pricewire_checks", "Checks stored.", ["status"])
PRICE_EVENTS = Counter("pricewire_price_events", "Price events written.", ["type"])
DELIVERIES = Counter("pricewire_deliveries", "Attempts to deliver an alert.", ["outcome"])
CONSUMED = Counter("pricewire_messages_consumed", "Messages handled.", ["consumer"])
DEAD_LETTERS = Counter("pricewire_dead_letters", "Messages set aside.", ["consumer"])
