"""A real VS Code (code-server in Chromium) with the packaged extension, and ways to drive it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import psutil
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect, sync_playwright

from handrail import events
from handrail.core.log import Log
from handrail.core.messages import Usage
from handrail.settings.schema import UNPREFIXED
from handrail.storage.sessions import SessionStore
from handrail.system.home import Home
from tests.support.outside import REPOSITORY, program
from tests.support.project import wait_for

SLOW_MS = 60_000
SCREENSHOTS = os.environ.get("TEST_SCREENSHOTS")
TWENTY_LINES = "\n".join(f"- line {number} with **bold** text and `code`" for number in range(20))
_QUIET = {
    "workbench.startupEditor": "none",
    "window.autoDetectColorScheme": True,
    "workbench.preferredDarkColorTheme": "Dark Modern",
    "workbench.preferredLightColorTheme": "Light Modern",
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.welcomePage.walkthroughs.openOnInstall": False,
    "chat.disableAIFeatures": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "editor.minimap.enabled": False,
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "typescript.disableAutomaticTypeAcquisition": True,
    "json.schemaDownload.enable": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
}


def npm(*words):
    """Runs one of the project's npm scripts with this Python, and its uv, first on PATH."""
    if not (REPOSITORY / "node_modules").exists():
        subprocess.run([program("npm"), "ci"], cwd=REPOSITORY, check=True)
    done = subprocess.run(
        [program("npm"), "run", *words], cwd=REPOSITORY, env=_environment(), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def store_session(home, root, title, turns):
    """Each turn is four events, two of them messages."""
    with closing(SessionStore(Home(home))) as store:
        log = Log(store, store.create(root))
        with log.writing():
            for number in range(turns):
                log.emit(events.TurnStarted())
                log.emit(events.UserMessage(text=TWENTY_LINES))
                log.emit(events.AssistantMessage(text=f"{TWENTY_LINES}\n\nEnd of {title} {number + 1}."))
                log.emit(events.TurnEnded(reason="completed", message="", usage=Usage()))
        store.rename(log.session_id, title)


def _environment():
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("HANDRAIL_") or name.endswith(("_API_KEY", "_BASE_URL")) or name.lower() in UNPREFIXED)
    }
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@contextmanager
def running_editor(folder):
    """Builds and installs the extension, and keeps all of the editor's state in `folder`."""
    node, chromium = program("code-server/bin/node"), program("chromium")
    npm("package", "--", str(folder / "handrail.vsix"))
    (folder / "config.yaml").write_text("auth: none\n")
    env = _environment() | {
        "EXTENSIONS_GALLERY": "{}",
        # Or the editor takes PATH from a login shell, misses our uv, and offers to download one.
        "VSCODE_CLI": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "HANDRAIL_HOME": str(folder / "home"),
        "HANDRAIL_DETECT_LOCAL": "false",
        "HANDRAIL_RETRY_DELAY": "0.001",
    }
    code = [node, node.parents[1] / "share/code-server/out/node/entry.js", "--config", folder / "config.yaml"]
    code += ["--user-data-dir", folder / "data", "--extensions-dir", folder / "extensions"]
    code += ["--disable-telemetry", "--disable-update-check"]
    subprocess.run([*code, "--install-extension", folder / "handrail.vsix"], env=env, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    code += ["--bind-addr", f"127.0.0.1:{port}", "--disable-proxy", "--disable-getting-started-override"]
    with (folder / "code-server.log").open("w") as log:
        process = subprocess.Popen(
            code, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    try:
        wait_for(lambda: "HTTP server listening" in (folder / "code-server.log").read_text(), 90)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            context = browser.new_context(viewport={"width": 1200, "height": 760}, color_scheme="dark")
            context.grant_permissions(["clipboard-read", "clipboard-write"])
            context.set_default_timeout(30_000)
            expect.set_options(timeout=30_000)
            yield Editor(folder, f"http://127.0.0.1:{port}", context, process)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Editor:
    def __init__(self, folder, origin, context, process):
        self.folder = folder
        self.home = folder / "home"
        self.origin = origin
        self.context = context
        self.process = process

    def write_settings(self, scope, values):
        path = self.folder / "data" / scope / "settings.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))

    def servers(self):
        """The running `handrail serve` processes of this editor, the newest last."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if child.cmdline()[-2:] == ["handrail", "serve"] else []
        return sorted(found, key=psutil.Process.create_time)


class Window:
    """One window of the editor. `page` is the workbench, and `chat` the webview."""

    def __init__(self, editor, target, settings, user_settings=None):
        self.editor = editor
        editor.write_settings("User", _QUIET | (user_settings or {}))
        editor.write_settings("Machine", {f"handrail.{name}": value for name, value in settings.items()})
        self.page = editor.context.new_page()
        kind = "workspace" if target and target.is_file() else "folder"
        self.page.goto(f"{editor.origin}/?{urlencode({kind: target} if target else {'ew': 'true'})}")
        self.icon = self.page.locator('.activitybar a[aria-label^="Handrail"]').first
        self.icon.wait_for(timeout=SLOW_MS)
        outer = 'iframe.webview.ready[src*="purpose=webviewView"]'
        self.chat = self.page.frame_locator(outer).frame_locator("#active-frame")
        self.input = self.chat.get_by_label("Message", exact=True)
        self.prompt = self.chat.get_by_role("alertdialog")
        self.status = self.page.locator('[id="handrail.handrail.tokens"]')

    def open_chat(self, phase="ready"):
        self.icon.click()
        self.wait_until(phase)

    def widen_chat(self, pixels):
        box = self.page.locator(".part.sidebar").bounding_box()
        self.page.mouse.move(box["x"] + box["width"] + 1, 50)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] + 1 + pixels, 50)
        self.page.mouse.up()

    def wait_until(self, phase):
        self.chat.locator(f"main[data-phase={phase}]").wait_for(timeout=SLOW_MS)

    def button(self, name):
        return self.chat.get_by_role("button", name=re.compile(rf"^{re.escape(name)}( ?\d)?$"))

    def card(self, title):
        return self.chat.get_by_role("region", name=title)

    def send(self, text, key="Enter"):
        self.input.fill(text)
        self.input.press(key)

    def answered(self, text):
        expect(self.chat.locator(".reply").last).to_contain_text(text)
        expect(self.button("Stop")).to_have_count(0)

    def pick(self, text):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=text).first.click(timeout=5_000)

    def answer(self, question, text):
        """Fills in the editor's input box."""
        expect(self.page.locator(".quick-input-widget")).to_contain_text(question)
        self.page.locator(".quick-input-box input").fill(text)
        self.page.keyboard.press("Enter")

    def command(self, title):
        self._quick_open(f">{title}", title)

    def open_file(self, name):
        self._quick_open(name, name)
        expect(self.text_of(name)).to_be_visible()

    def text_of(self, name):
        return self.page.locator(f'.monaco-editor[data-uri$="{name}"] .view-lines')

    def notification(self, text):
        return self.page.locator(".notification-toast", has_text=text)

    def status_tooltip(self, row):
        self.page.mouse.move(150, 15)
        self.status.hover()
        return self.page.locator(".monaco-hover tr", has_text=row).locator("td").last.inner_text()

    def frame(self):
        return self.chat.locator("body").element_handle().owner_frame()

    def until(self, condition):
        """Keeps the browser's messages flowing while it waits."""
        return wait_for(lambda: self.page.wait_for_timeout(20) or condition())

    def shoot(self, name):
        """With TEST_SCREENSHOTS naming a folder, saves the window there in each theme."""
        if not SCREENSHOTS:
            return
        self.page.mouse.move(150, 15)
        for theme, scheme in (("light", "light"), ("high-contrast", "dark"), ("dark", "dark")):
            self.page.emulate_media(color_scheme=scheme, forced_colors="none" if theme == scheme else "active")
            self.chat.locator(f"body.vscode-{theme}").wait_for(state="attached")
            self.page.wait_for_timeout(300)
            self.page.screenshot(path=Path(SCREENSHOTS) / f"{name}-{theme}.png")

    def close(self):
        self.page.goto("about:blank")  # leaving the page tells the editor that the window is gone
        self.page.close()

    def _quick_open(self, typed, row):
        for attempts_left in reversed(range(8)):  # a command or a file may not be known yet
            try:
                self.page.locator(".command-center-center").click()
                self.page.locator(".quick-input-box input").fill(typed, timeout=5_000)
                return self.pick(row)
            except BrowserTimeout:
                if not attempts_left:
                    raise
                self.page.keyboard.press("Escape")
        return None
