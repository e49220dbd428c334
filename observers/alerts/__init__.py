"""Price alerts.

A price event goes from `service` through `handlers` to the `evaluator`, which asks `decide` whether an alert fires and
then writes `notifications`. The `delivery` package sends those. `subscriptions` makes and changes alerts.
"""
