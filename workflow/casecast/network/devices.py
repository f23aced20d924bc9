"""Where JAX computes, and how long it spends compiling."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax


def find_device(wanted: str) -> jax.Device | None:
    """The first device of a kind, `cpu` or `gpu`. `auto` takes a GPU if there is one."""
    try:
        return jax.devices(None if wanted == "auto" else wanted)[0]
    except RuntimeError:
        return None


class CompileClock:
    """Adds up the time that JAX spends tracing and compiling."""

    def __init__(self) -> None:
        self._spans: list[tuple[float, float]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        jax.monitoring.register_event_time_span_listener(self._note)
        try:
            yield
        finally:
            jax.monitoring.unregister_event_time_span_listener(self._note)

    def _note(self, event: str, start_time: float, end_time: float, **_: str | int) -> None:
        if event.startswith("/jax/core/compile/"):
            # A span is reported after those inside it, which it replaces.
            self._spans = [span for span in self._spans if span[0] < start_time]
            self._spans.append((start_time, end_time))

    def between(self, start: float, end: float) -> float:
        """The seconds of compiling between two readings of `time.time`."""
        return sum(last - first for first, last in self._spans if start <= first < end)
