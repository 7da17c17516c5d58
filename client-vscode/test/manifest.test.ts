import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import manifest from "../package.json";

const settings = Object.entries(manifest.contributes.configuration.properties);

test("a repository can set only what is harmless", () => {
  const open = settings.filter(([, { scope }]) => scope !== "machine").map(([name]) => name);
  const limits = ["timeout", "confirmSeconds", "compareSeconds", "budgetSeconds"];
  const harmless = ["samples", "repair", "scope", ...limits, "lenses"];
  assert.deepEqual(
    open,
    harmless.map((name) => `audition.${name}`),
  );
  assert.equal(manifest.capabilities.untrustedWorkspaces.supported, false);
});

test("the manual names every setting", () => {
  const manual = readFileSync("../docs/editors.md", "utf8");
  for (const [name] of settings) assert.ok(manual.includes(`\`${name}\``), name);
});

test("the extension has the version of the server that it carries", () => {
  assert.ok(readFileSync("../server/audition/__init__.py", "utf8").includes(`__version__ = "${manifest.version}"`));
});
