"""Assembles the services, and serves the API and the dashboard."""
