"""Modelled time and background jobs."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)


class Cancelled(BaseException):
    """Ends a background job whose account was reset. Never catch it."""


class Clock:
    """One modelled second takes `scale` real ones. Each reset stops the clock and makes a new one."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        self.stopped = False
        self._changed = threading.Condition()

    def now(self) -> datetime:
        return datetime.now(UTC)

    def set_scale(self, scale: float) -> None:
        """Also stretches or shortens what is left of each sleep."""
        with self._changed:
            self.scale = scale
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self.stopped = True
            self._changed.notify_all()

    def check(self) -> None:
        if self.stopped:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        """Let modelled seconds pass."""
        with self._changed:
            while seconds > 0 and (scale := self.scale) > 0 and not self.stopped:
                began = time.monotonic()
                self._changed.wait(seconds * scale)
                seconds -= (time.monotonic() - began) / scale
        self.check()

    def pause(self, real_seconds: float) -> None:
        """Let real seconds pass, whatever the scale."""
        with self._changed:
            self._changed.wait_for(lambda: self.stopped, real_seconds)
        self.check()

    def wait_until(self, probe: Callable[[], T], timeout: float | None = None, floor: float = 0) -> T | None:
        """The first true value of `probe`, or None after `timeout` modelled seconds (`floor` real ones at
        least).
        """
        began, gap = time.monotonic(), 0.004
        while not (value := probe()):
            if timeout is not None and time.monotonic() - began >= max(timeout * self.scale, floor):
                return None
            self.pause(gap)
            gap = min(gap * 1.5, 0.25 if self.scale >= 0.5 else 0.1)
        return value

    def spawn(self, job: Callable[..., object], *arguments: object) -> threading.Thread:
        """Run a job in a thread of its own, until it ends or the account is reset."""

        def run() -> None:
            try:
                job(*arguments)
            except Cancelled:
                pass
            except Exception:
                if not self.stopped:
                    log.exception("A background job failed")

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread
