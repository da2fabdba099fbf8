"""Sizes past which input is refused. Each lies above what people really bring."""

PROMPT_CHARS = 4_000_000
FILE_BYTES = 50_000_000
IMAGE_BYTES = 20_000_000
SETTINGS_FILE_BYTES = 1_000_000
STREAM_EVENT_BYTES = 16_000_000
REPLY_CHARS = 16_000_000
ARGUMENT_CHARS = 4_000_000
ARGUMENT_DEPTH = 64
CALLS_PER_REPLY = 128


def nests_too_deep(arguments: object) -> bool:
    level = [arguments]
    for _ in range(ARGUMENT_DEPTH):
        groups = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [child for group in groups for child in group if isinstance(child, dict | list)]):
            return False
    return True
