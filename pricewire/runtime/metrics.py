"""What each process counts for Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

EVENTS = Counter("pricewire_events", "Browse and search events accepted.", ["type"])
LEASES = Counter("pricewire_leases", "Leases lent.", ["lane"])
LEASES_LOST = Counter("pricewire_leases_lost", "Leases whose fetcher fell silent.")
FETCHES = Counter("pricewire_fetches", "Leases that this fetcher finished.", ["status", "via"])
FETCH_SECONDS = Histogram("pricewire_fetch_seconds", "Time from a lease to its result.", ["via"])
CHECKS = Counter("pricewire_checks", "Checks stored.", ["status"])
PRICE_EVENTS = Counter("pricewire_price_events", "Price events written.", ["type"])
DELIVERIES = Counter("pricewire_deliveries", "Attempts to deliver an alert.", ["outcome"])
CONSUMED = Counter("pricewire_messages_consumed", "Messages handled.", ["consumer"])
DEAD_LETTERS = Counter("pricewire_dead_letters", "Messages that became dead letters.", ["consumer"])
OFFSET_RESETS = Counter("pricewire_offset_resets", "Times that Kafka no longer had a consumer's place.", ["consumer"])
MESSAGES_EXPIRED = Counter("pricewire_messages_expired", "Messages that Kafka dropped unread.", ["consumer"])

# Of the whole installation, set by a process that serves the API when it is scraped.
BACKENDS_UP = Gauge("pricewire_backends_up", "Whether the database takes writes and the bus answers.")
OFFERS = Gauge("pricewire_offers", "Offers known.")
DUE = Gauge("pricewire_due", "Fetches that are due, lent or not.", ["lane"])
LEASED = Gauge("pricewire_leased", "Leases that are out.")
CONSUMER_LAG = Gauge("pricewire_consumer_lag", "Messages that a consumer has yet to handle.", ["consumer"])
