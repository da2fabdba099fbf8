"""What a session holds besides its conversation: its own settings, its grants and its waiting messages."""

from handrail import events
from handrail.core.messages import Json

EVENT_TYPES = ("settings_changed", "grants_changed", "message_queued", "messages_withdrawn", "user_message")


class Holdings:
    """A fold over the events of `EVENT_TYPES`. A rewind does not touch it, and applying an event twice is harmless."""

    def __init__(self) -> None:
        self.settings: Json = {}
        self.grants: list[dict[str, str]] = []
        self.queue: dict[str, events.UserMessage] = {}

    def apply(self, event: events.Event) -> None:
        match event:
            case events.SettingsChanged():
                self.settings = event.settings
            case events.GrantsChanged():
                self.grants = event.grants
            case events.MessageQueued(queued=events.UserMessage(queue_id=str(queue_id))):
                self.queue[queue_id] = event.queued
            case events.MessagesWithdrawn():
                self.queue = {key: message for key, message in self.queue.items() if key not in event.queue_ids}
            case events.UserMessage(queue_id=str(queue_id)):
                self.queue.pop(queue_id, None)

    def waiting(self) -> events.QueueChanged:
        return events.QueueChanged(
            steering=[message.text for message in self.queue.values() if message.steering],
            follow_ups=[message.text for message in self.queue.values() if not message.steering],
        )
