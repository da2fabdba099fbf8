"""What a client sends, in Handrail's terms."""

from collections.abc import Iterable

from acp import schema
from pydantic import ValidationError

from handrail.core.messages import Image, Json
from handrail.errors import UsageError
from handrail.events import Attachment, UserMessage


def user_message(blocks: Iterable[object]) -> UserMessage:
    """Converts a prompt. A linked file is only named, so that reading it takes the usual approval."""
    message, words = UserMessage(text=""), []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ResourceContentBlock():
                words.append(f"[{block.name}]({block.uri})")
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
                words.append(resource.uri)
                message.attachments.append(Attachment(label=resource.uri, text=resource.text))
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
                message.images.append(_image(blob.mime_type, blob.blob))
            case schema.ImageContentBlock():
                message.images.append(_image(block.mime_type, block.data))
            case _:
                raise UsageError("Handrail takes text, files and images, but no audio. Send the message without it.")
    for piece in words:
        touches = message.text[-1:].strip() and piece[:1].strip()
        message.text += f" {piece}" if touches else piece
    return message


def _image(media_type: str | None, data: str) -> Image:
    try:
        return Image.model_validate({"media_type": media_type, "data": data})
    except ValidationError:
        raise UsageError(f"Cannot attach {media_type or 'binary data'}. Send text, PNG, JPEG, GIF or WebP.") from None


def mcp_entries(servers: Iterable[object]) -> dict[str, Json]:
    """Converts the client's servers to entries of `mcp.json`."""
    entries: dict[str, Json] = {}
    for server in servers:
        match server:
            case schema.McpServerStdio():
                env = {variable.name: variable.value for variable in server.env}
                entries[server.name] = {"command": server.command, "args": server.args, "env": env}
            case schema.HttpMcpServer() | schema.SseMcpServer():
                headers = {header.name: header.value for header in server.headers}
                entries[server.name] = {"type": server.type, "url": server.url, "headers": headers}
    return entries
