"""Standard input and signals, for the front ends."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress


def stdin_stream(limit: int) -> asyncio.StreamReader:
    """Returns stdin as a stream. A thread reads it, as the event loop cannot watch a file, nor anything on Windows."""
    loop, stream = asyncio.get_running_loop(), asyncio.StreamReader(limit)

    def read() -> None:
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError):
                while data := os.read(0, 65_536):
                    loop.call_soon_threadsafe(stream.feed_data, data)
            loop.call_soon_threadsafe(stream.feed_eof)

    threading.Thread(target=read, daemon=True).start()
    return stream


def on_signals(handler: Callable[[], object], *names: str) -> None:
    for name in names:
        with suppress(AttributeError, NotImplementedError):  # on Windows, Ctrl-C cancels the main task instead
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), handler)
