"""The vocabulary that all parts share: money, URLs, readings, rules, messages and settings."""
