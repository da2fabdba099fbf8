"""A command's output as it comes: made plain, redacted, and held in bounded memory."""

import codecs
import re
import threading
from collections.abc import Callable

from handrail.system.scratch import OutputFile
from handrail.system.truncation import both_ends

# Control sequences, strings such as titles and links, and two-character escapes.
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-Z\\^-~])")
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_LONGEST_LINE = 1 << 16
_LONGEST_SECRET = 1 << 13
_SHOWN_AT_ONCE = 8_000


def plain_text(text: str) -> str:
    """Returns what a terminal would leave on the screen: no colours, and only the last frame of a progress bar."""
    if "\x1b" in text:
        text = _ESCAPE.sub("", _TO_LINE_START.sub("\r", text))
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return text.replace("\0", "\ufffd")


class Capture:
    """One thread feeds it while another looks. A `log` gets all output at once; `spill` is opened past `limit`."""

    def __init__(
        self,
        limit: int,
        redact: Callable[[str], str] = str,
        spill: Callable[[], OutputFile | None] = lambda: None,
        log: OutputFile | None = None,
    ) -> None:
        self.length = 0
        self._limit = limit
        self._redact = redact
        self._spill = spill
        self._file = log
        self._is_log = log is not None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = self._tail = self._unshown = self._open_line = ""
        self._done = False
        self._lock = threading.Lock()

    def feed(self, data: bytes) -> None:
        with self._lock:
            if self._done:
                return
            lines, newline, self._open_line = (self._open_line + self._decoder.decode(data)).rpartition("\n")
            text = self._clean(lines + newline)
            if len(self._open_line) > _LONGEST_LINE:
                # What is held back may be the start of a secret or of an escape.
                line = self._clean(self._open_line) + ("\r" if self._open_line.endswith("\r") else "")
                text, self._open_line = text + line[:-_LONGEST_SECRET], line[-_LONGEST_SECRET:]
            self._keep(text)

    def close(self, exit_code: int) -> None:
        """Finishes the log, once the command and all its children have stopped writing."""
        with self._lock:
            if self._is_log and self._file:
                self._finish()
                self._file.append(f"{_line_break(self._tail)}[exit code {exit_code}]\n")
                self._file.close()

    def ending(self) -> str:
        """Returns the last of the output so far."""
        with self._lock:
            return self._tail + self._clean(self._open_line)

    def take_unshown(self) -> str:
        with self._lock:
            text, self._unshown = self._unshown, ""
        return text

    def result(self, last_line: str = "") -> str:
        """Returns the output so far, within the limit. Later output goes to the log alone, if there is one."""
        with self._lock:
            if not self._is_log:
                self._finish()
            ending = self._clean(self._open_line)
            if last_line:
                ending += _line_break(self._tail + ending) + last_line
            length = self.length + len(ending)
            if length <= self._limit:
                return self._head + ending
            self._start_file()
            if self._file and not self._is_log:
                self._file.close()
            saved = self._file.path if self._file else None
            return both_ends(self._head + ending, self._tail + ending, self._limit, length, saved)

    def _clean(self, text: str) -> str:
        return self._redact(plain_text(text))

    def _finish(self) -> None:
        line, self._open_line = self._open_line + self._decoder.decode(b"", final=True), ""
        self._keep(self._clean(line))
        self._done = True

    def _start_file(self) -> None:
        if self._file is None and self.length <= self._limit and (file := self._spill()):
            self._file = file
            file.append(self._head)

    def _keep(self, text: str) -> None:
        if self.length + len(text) > self._limit:
            self._start_file()
        if self._file:
            self._file.append(text, self._clean(self._open_line) if self._is_log else "")
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text)[-self._limit :]
        self._unshown = (self._unshown + text)[-_SHOWN_AT_ONCE:]
        self.length += len(text)


def _line_break(after: str) -> str:
    return "\n" if after and not after.endswith("\n") else ""
