"""A model file, served by a llama-server that lives as long as the model is open."""

import asyncio
import os
import secrets
import socket
import time
from dataclasses import replace
from functools import partial

from handrail.errors import ModelError, UsageError
from handrail.models.providers.context import ModelContext
from handrail.models.providers.endpoint import Endpoint
from handrail.models.providers.served import ServedModel
from handrail.settings.model import Price
from handrail.system.processes import Process, find_program, start_process
from handrail.system.shell import command_environment
from handrail.system.threads import in_thread
from handrail.system.watchdog import end_marked, longer_mark, watchdog

_WINDOW = 32_768
_PROGRESS_SECONDS = 5
_LOG_BYTES = 4_096


class GgufModel(ServedModel):
    def __init__(self, name: str, context: ModelContext, price: Price | None = None) -> None:
        self._file = context.root / os.path.expanduser(name)
        if not os.path.isfile(self._file):
            raise UsageError(f"There is no model file {self._file}. Check the path.")
        program = find_program(context.settings().llama_server)
        if program is None:
            raise UsageError(
                f"A .gguf file needs llama.cpp, and {context.settings().llama_server} was not found. "
                "Install it (brew, winget and conda-forge have llama.cpp), or set llama_server to its path."
            )
        self._program = program
        self._mark = longer_mark(watchdog.mark)
        self._process: Process | None = None
        endpoint = Endpoint(self._file.name, self._file.name, "http://127.0.0.1/v1", "chat", "llamacpp")
        super().__init__(endpoint, context, price)

    async def start(self) -> None:
        if not (self._process and self._process.poll() is None):
            await self.aclose()
            try:
                await self._wait_until_loaded(self._launch())
            except BaseException:
                await self.aclose()
                raise
        await super().start()

    async def aclose(self) -> None:
        server, self._process = self._process, None
        if server:
            await asyncio.to_thread(end_marked, self._mark, ())  # the program may be a script that starts the server
            server.kill()
            await self._log_reader
        await super().aclose()

    def _launch(self) -> Process:
        settings = self._context.settings()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        key = secrets.token_hex(16)  # or any web page or other user of this machine could reach the server
        self._use_endpoint(replace(self.server.endpoint, url=f"http://127.0.0.1:{port}/v1", key=key))
        self._context.notify(
            f"Starting llama-server with {self._file.name} ({self._file.stat().st_size / 1e6:,.0f} MB)."
        )
        command = [self._program, "-m", str(self._file), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
        command += ["-c", str(settings.context_window or _WINDOW), "-np", "1", *settings.llama_server_args]
        env = command_environment(self._context.secrets, self._mark) | {"LLAMA_API_KEY": key}
        self._process = start_process(command, env=env)
        self._log_reader = asyncio.ensure_future(in_thread(partial(_last_lines, self._process)))
        return self._process

    async def _wait_until_loaded(self, server: Process) -> None:
        began = told = time.monotonic()
        while await self._transport.ask("/health") is None:
            if server.poll() is not None:
                said = self._context.secrets.redact(await self._log_reader)
                raise ModelError("not_found", f"llama-server could not load {self._file.name}. It said:\n{said}")
            if (waited := time.monotonic() - began) > self._context.settings().stream_timeout:
                raise ModelError("not_found", f"llama-server was not ready after {waited:.0f} s. Raise stream_timeout.")
            if time.monotonic() - told > _PROGRESS_SECONDS:
                told = time.monotonic()
                self._context.notify(f"Still loading {self._file.name} ({waited:.0f} s).")
            await asyncio.sleep(0.05)
        self._context.notify(f"Loaded {self._file.name} in {time.monotonic() - began:.1f} s.")


def _last_lines(server: Process) -> str:
    """Reads the server's log until it exits, and returns the end."""
    tail = b""
    with server:
        while server.stdout and (chunk := server.stdout.read(65_536)):
            tail = (tail + chunk)[-_LOG_BYTES:]
    return "\n".join(tail.decode(errors="replace").splitlines()[-8:])
