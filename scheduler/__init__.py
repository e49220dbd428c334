"""Decides what to fetch next, and when each shop may be asked."""

from pricewire.scheduler.service import Scheduler

__all__ = ["Scheduler"]
