"""Price alerts.

An event goes through `observer` to a `round`, which asks `decide` and writes `notifications`; the `dispatcher` takes
their deliveries from the `queue`. Routes and imports use `subscriptions`.
"""
