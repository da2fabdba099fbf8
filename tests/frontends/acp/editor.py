"""An editor on the official client library."""

import asyncio
import os
from contextlib import asynccontextmanager
from pathlib import Path

import acp
from acp import RequestError, schema

from tests.support.project import HANDRAIL


class Editor:
    """`buffers` maps paths to unsaved text. `answers` are option ids, errors, None to cancel, or ... to stay silent."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.buffers = {}
        self.written = {}
        self.updates = []
        self.questions = []

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append((tool_call, options))
        answer = self.answers.pop(0)
        if answer is ...:
            await asyncio.Event().wait()
        if isinstance(answer, Exception):
            raise answer
        outcome = schema.AllowedOutcome(option_id=answer) if answer else schema.DeniedOutcome()
        return schema.RequestPermissionResponse(outcome=outcome)

    async def read_text_file(self, session_id, path, **_):
        if not (path in self.buffers or os.path.exists(path)):
            raise RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=self.buffers.get(path) or Path(path).read_text("utf-8-sig"))

    async def write_text_file(self, session_id, path, content, **_):
        self.buffers.pop(path, None)
        self.written[path] = content
        Path(path).write_text(content)

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    @property
    def said(self):
        return "".join(update.content.text for update in self.of("agent_message_chunk"))

    @asynccontextmanager
    async def connected(self, project, *flags, files=False):
        command = [*HANDRAIL, "acp", *project.model_flags, *flags]
        async with acp.spawn_agent_process(self, *command, env=os.environ, cwd=project.home.parent) as (agent, process):
            self.agent, self.process = agent, process
            fs = schema.FileSystemCapabilities(read_text_file=files, write_text_file=files)
            self.hello = await agent.initialize(
                protocol_version=1, client_capabilities=schema.ClientCapabilities(fs=fs)
            )
            await self.open(project.root)
            yield agent

    async def open(self, folder, mcp_servers=()):
        self.session = await self.agent.new_session(cwd=str(folder), mcp_servers=list(mcp_servers))
        self.id = self.session.session_id

    async def say(self, text, *blocks):
        return await self.agent.prompt(session_id=self.id, prompt=[schema.TextContentBlock(text=text), *blocks])


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)
