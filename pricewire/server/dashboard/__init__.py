"""The dashboard."""

from fastapi import FastAPI

from pricewire.core.settings import Settings


def install(app: FastAPI) -> None:
    """Add the dashboard's pages to the application."""


def sign_in_link(settings: Settings, address: str) -> str:
    return address
