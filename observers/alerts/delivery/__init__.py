"""Sending notifications to webhooks and Apprise services, with retries."""
