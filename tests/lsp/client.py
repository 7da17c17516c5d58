"""A small editor that talks to a real `audition serve`. It knows titles, as a user does."""

import contextlib
import itertools
import json
import queue
import re
import subprocess
import threading
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote, urlsplit

from projects import eventually

CAPABILITIES = {
    "workspace": {"applyEdit": True, "configuration": True, "codeLens": {"refreshSupport": True}},
    "window": {"workDoneProgress": True, "showDocument": {"support": True}},
}
EXTENSION = {"experimental": {"audition": 2}}


def lines_of(text):
    return re.findall(r"[^\n]*\n|[^\n]+", text)


class Client:
    def __init__(self, command, env, options=None, capabilities=None):
        self.buffers = {}
        self.heard = defaultdict(list)  # the parameters of all that the server sent, by method
        self.answers = {"workspace/applyEdit": self.apply}  # a test may add its own
        self._unanswered = {}  # by method, for `answer_later`: the numbers of its requests
        self._replies = defaultdict(queue.SimpleQueue)
        self._numbers, self._writing = itertools.count(), threading.Lock()
        self.process = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self._listen, daemon=True).start()
        greeting = {"capabilities": CAPABILITIES | (capabilities or {}), "initializationOptions": options}
        self.request("initialize", processId=None, rootUri=None, **greeting)
        self.notify("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with contextlib.suppress(BrokenPipeError), self._writing:
            self.process.stdin.close()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    def open(self, path, text=None):
        buffer = self.buffers[path.as_uri()] = Buffer(self, path, path.read_bytes().decode() if text is None else text)
        item = {"uri": buffer.uri, "languageId": "python", "version": 0, "text": buffer.text}
        self.notify("textDocument/didOpen", textDocument=item)
        return buffer

    def execute(self, command, *arguments):
        self.request("workspace/executeCommand", command=command, arguments=arguments)

    def told(self, words, by="window/showMessage"):
        """Wait for a message that holds these words."""
        messages = self.heard[by]
        return eventually(lambda: next((m["message"] for m in messages if words in m["message"]), None))

    def answer_later(self, method):
        """Leave such a request waiting, as a user who is thinking does. Gives the function that answers it."""
        waiting = self._unanswered[method] = queue.SimpleQueue()
        return lambda result: self._send(id=waiting.get(timeout=60), result=result)

    def shown(self):
        """Wait for a file that the server has opened, and give its path."""
        asked = eventually(lambda: self.heard["window/showDocument"])[-1]
        return Path(unquote(urlsplit(asked["uri"]).path))

    def logged(self, words):
        return self.told(words, by="window/logMessage")

    def apply(self, asked):
        changes = [(self.buffers[one["textDocument"]["uri"]], one) for one in asked["edit"]["documentChanges"]]
        if any(change["textDocument"]["version"] != buffer.version for buffer, change in changes):
            return {"applied": False}
        for buffer, change in changes:
            lines = lines_of(buffer.text)
            for edit in reversed(change["edits"]):
                lines[edit["range"]["start"]["line"] : edit["range"]["end"]["line"]] = [edit["newText"]]
            buffer.type("".join(lines))
        return {"applied": True}

    def request(self, method, **params):
        number = next(self._numbers)
        replies = self._replies[number]
        self._send(id=number, method=method, params=params or None)
        reply = replies.get(timeout=60)
        assert "error" not in reply, reply
        return reply.get("result")

    def notify(self, method, **params):
        self._send(method=method, params=None if method == "exit" else params)

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._writing, contextlib.suppress(ValueError, BrokenPipeError):  # one side has hung up
            self.process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
            self.process.stdin.flush()

    def _listen(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                while stream.readline().strip():
                    pass
                message = json.loads(stream.read(int(header.removeprefix(b"Content-Length:"))))
                if "method" not in message:
                    self._replies[message["id"]].put(message)
                    continue
                self.heard[message["method"]].append(message.get("params"))
                if message["method"] in self._unanswered:
                    self._unanswered[message["method"]].put(message["id"])
                elif "id" in message:
                    self._send(id=message["id"], result=self._answer(message["method"], message.get("params")))

    def _answer(self, method, params):
        usual = {"workspace/configuration": [None], "window/showDocument": {"success": True}}
        return self.answers[method](params) if method in self.answers else usual.get(method)


class Buffer:
    def __init__(self, client, path, text):
        self.client, self.path, self.uri, self.text, self.version = client, path, path.as_uri(), text, 0

    def type(self, text):
        self.version += 1
        item = {"uri": self.uri, "version": self.version}
        self.client.notify("textDocument/didChange", textDocument=item, contentChanges=[{"text": text}])
        self.text = text

    def save(self):
        self.path.write_bytes(self.text.encode())
        self.client.notify("textDocument/didSave", textDocument={"uri": self.uri})

    def lenses(self):
        found = self.client.request("textDocument/codeLens", textDocument={"uri": self.uri})
        return [{**lens["command"], "line": lens["range"]["start"]["line"]} for lens in found]

    def titles(self):
        return [lens["title"] for lens in self.lenses()]

    def actions(self, at="def ", to=None):
        where = {"start": self.position(at), "end": self.position(to or at)}
        found = self.client.request(
            "textDocument/codeAction", textDocument={"uri": self.uri}, range=where, context={"diagnostics": []}
        )
        return [action["command"] for action in found]

    def hover(self, at="def "):
        found = self.client.request("textDocument/hover", textDocument={"uri": self.uri}, position=self.position(at))
        return found["contents"]["value"] if found else ""

    def panel(self, function="discount"):
        return self.client.request("audition/page", uri=self.uri, function=function, review=False)

    def press(self, title):
        """Wait for that button in the extension's panel."""
        button = eventually(lambda: next((c for c in self.panel()["commands"] if c["title"].startswith(title)), None))
        self.client.execute(button["command"], *button["arguments"])

    def lens(self, title):
        """Wait for a lens whose title begins so."""
        return eventually(lambda: next((lens for lens in self.lenses() if lens["title"].startswith(title)), None))

    def action(self, title, at="def "):
        return eventually(lambda: next((one for one in self.actions(at) if one["title"].startswith(title)), None))

    def choose(self, title, at="def ", **more):
        action = self.action(title, at)
        self.client.execute(action["command"], action["arguments"][0] | more)

    def click(self, title):
        lens = self.lens(title)
        self.client.execute(lens["command"], *lens["arguments"])

    def position(self, needle):
        before = self.text[: self.text.index(needle)]
        return {"line": before.count("\n"), "character": len(before.rpartition("\n")[2])}
