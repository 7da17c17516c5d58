"""Real VS Code, as code-server in Chromium, with the built extension installed. `.ci/editors` provides all three."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

from projects import eventually

VSIX = Path(__file__).parents[2] / "client-vscode/audition.vsix"
SETTINGS = {
    "audition.path": str(Path(sys.executable).with_name("audition")),  # VS Code takes PATH from a login shell
    "files.autoSave": "off",  # code-server saves by itself, which would hide every fault with an unsaved buffer
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.welcomePage.walkthroughs.openOnInstall": False,
    "extensions.ignoreRecommendations": True,
    "telemetry.telemetryLevel": "off",  # the flag does not reach the built-in extensions
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    # With no graphics card, whatever moves keeps a core busy.
    "editor.cursorBlinking": "solid",
    "workbench.reduceMotion": "on",
}
_QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextlib.contextmanager
def open_vscode(project, file, settings=None, env=None, extensions=(), keys=(), **window):
    from playwright.sync_api import sync_playwright  # only those who run these tests need it

    with (
        _code_server(project, SETTINGS | (settings or {}), env or {}, extensions, keys) as address,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        page = browser.new_page(**{"viewport": {"width": 1366, "height": 800}, **window})
        page.set_default_timeout(60_000)
        payload = [["openFile", f"vscode-remote://{address}{project.root / file}"]]
        page.goto(f"http://{address}/?{urlencode({'folder': project.root, 'payload': json.dumps(payload)})}")
        try:
            yield Window(page)
        except Exception:
            page.screenshot(path=project.home / "failure.png")
            print(f"The window is in {project.home / 'failure.png'}")
            raise


@contextlib.contextmanager
def _code_server(project, settings, env, extensions, keys):
    prefix, data = Path(shutil.which("code-server")).parents[1], project.home / "vscode"
    for scope in ("User", "Machine"):
        (data / scope).mkdir(parents=True)
        (data / scope / "settings.json").write_text(json.dumps(settings))
    (data / "User/keybindings.json").write_text(json.dumps(keys))
    (data / "config.yaml").write_text("auth: none\n")
    command = [prefix / "bin/node", prefix / "share/code-server/out/node/entry.js", "--config", data / "config.yaml"]
    command += ["--user-data-dir", data, "--extensions-dir", data / "extensions"]
    command += ["--disable-telemetry", "--disable-update-check"]
    env = project.env | {"EXTENSIONS_GALLERY": "{}"} | env
    installs = [word for extension in (VSIX, *extensions) for word in ("--install-extension", extension)]
    subprocess.run([*command, *installs], env=env, check=True)
    command += ["--bind-addr", "127.0.0.1:0", "--disable-proxy", "--disable-workspace-trust"]
    with (data / "log").open("w") as log:
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
    try:
        yield eventually(lambda: re.search(r"listening on http://([\d.:]+)", (data / "log").read_text()))[1]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_in_sight(part, frame):
    """Whether all of it can be read with no scrolling."""
    inner, outer = eventually(part.bounding_box), frame.bounding_box()  # a line that is being redrawn has none
    spans = (("x", "width"), ("y", "height"))
    return all(outer[at] <= inner[at] and inner[at] + inner[size] <= outer[at] + outer[size] for at, size in spans)


class Window:
    def __init__(self, page):
        self.page = page

    def find(self, selector, text=None):
        """Wait until it is visible."""
        found = self.page.locator(selector, has_text=text).locator("visible=true").first
        found.wait_for()
        return found

    def lens(self, title):
        return self.find(".codelens-decoration a", title)

    def line(self, text):
        return self.find(".view-line", text)

    def toast(self, text):
        return self.find(".notification-toast", text)

    def hover(self, name):
        box = self.find(".view-line span span", name).bounding_box()
        for step in (3, 5):  # one move is not taken for a hover
            self.page.mouse.move(box["x"] + box["width"] / 2 + step, box["y"] + box["height"] / 2)
        return self.find(".monaco-hover", "pass")

    def hover_that_says(self, name, words):
        """An open hover is never redrawn, so it is opened again until it has them."""

        def opened_anew():
            self.page.mouse.move(0, 0)
            self.page.locator(".monaco-hover", has_text="pass").locator("visible=true").wait_for(state="detached")
            hover = self.hover(name)
            return words in hover.inner_text() and hover

        return eventually(opened_anew)

    @property
    def panel(self):
        return self.page.frame_locator("iframe.webview").frame_locator("#active-frame")

    def press(self, title, within="main", text=None):
        """A button in the panel."""
        self.panel.locator(within, has_text=text).get_by_role("button", name=title).first.click()

    def command(self, title):
        self.page.keyboard.press("F1")
        self.find(".quick-input-box input").fill(f">{title}")
        self.pick(title)

    def pick(self, text):
        self.find(".quick-input-list .monaco-list-row", text).click()

    def enter(self, prompt, text):
        self.find(".quick-input-message", prompt)
        self.find(".quick-input-box input").fill(text)
        self.page.keyboard.press("Enter")
