import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { type TestContext, test } from "node:test";
import { OwnEnvironment, which } from "../src/executable";

function folderWith(context: TestContext, files: Record<string, string>): string {
  const folder = mkdtempSync(path.join(tmpdir(), "audition-"));
  context.after(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content, { mode: 0o755 });
  }
  return folder;
}

test("a program is never found by a relative path", (context) => {
  const folder = folderWith(context, { "some-program": "" });
  const relative = path.relative(process.cwd(), folder);
  assert.equal(which("some-program", `${relative}:${folder}`), path.join(folder, "some-program"));
  assert.equal(which("some-program", relative), undefined);
  assert.equal(which(`${relative}/some-program`), undefined);
});

test("an environment that holds another wheel is not used", (context) => {
  const folder = folderWith(context, { "server/bin/audition": "", "server/wheel.sha256": "older", "new.whl": "" });
  assert.equal(new OwnEnvironment(folder, folder).command, undefined);
});

test("a failed install says why, and leaves nothing to start", async (context) => {
  const folder = folderWith(context, { "audition-0.1.0-py3-none-any.whl": "not an archive" });
  const [own, said] = [new OwnEnvironment(folder, folder), [] as string[]];
  await assert.rejects(own.install((text) => said.push(text), context.signal));
  assert.match(said.join(), /wheel|whl/i);
  assert.equal(own.command, undefined);
});
