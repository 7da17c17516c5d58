import assert from "node:assert/strict";
import { once } from "node:events";
import { type TestContext, test } from "node:test";
import { type Ask, openBridge, Refused } from "../src/bridge";

async function bridged(context: TestContext, ask: Ask) {
  const { url, key, close } = await openBridge(ask);
  context.after(close);
  return (fields: object = {}, { given = key, signal = context.signal } = {}) =>
    fetch(`${url}/chat/completions`, {
      method: "POST",
      headers: { authorization: `Bearer ${given}` },
      body: JSON.stringify({ model: "vendor/small", messages: [{ role: "user", content: "Hello" }], ...fields }),
      signal,
    });
}

async function events(response: Response) {
  return (await response.text()).split("\n\n").flatMap((line) => (line ? [JSON.parse(line.slice(6))] : []));
}

const echo: Ask = async function* (model, messages) {
  yield* [model, ` heard ${messages[0]?.content}`];
};

test("a reply is streamed, and says that it ended", async (context) => {
  const choices = (await events(await (await bridged(context, echo))())).map((event) => event.choices[0]);
  assert.equal(choices.map(({ delta }) => delta.content).join(""), "vendor/small heard Hello");
  assert.equal(choices.at(-1).finish_reason, "stop");
});

test("without the key, the model is not asked", async (context) => {
  const post = await bridged(context, () => assert.fail("it was asked"));
  for (const given of ["", "0".repeat(64)]) assert.equal((await post({}, { given })).status, 401);
});

test("a setting that cannot be passed on is refused by name", async (context) => {
  const response = await (await bridged(context, echo))({ temperature: 0.8 });
  assert.equal(response.status, 400);
  assert.match(await response.text(), /temperature/);
});

test("a failure in mid-reply does not look like its end", async (context) => {
  const post = await bridged(context, async function* () {
    yield "def half";
    throw new Refused(400, "No quota");
  });
  assert.deepEqual((await events(await post())).at(-1), { error: { message: "No quota", code: 400 } });
});

test("hanging up cancels the model's request", async (context) => {
  let cancelled: Promise<unknown> | undefined;
  const post = await bridged(context, async function* (_model, _messages, signal) {
    cancelled = once(signal, "abort");
    yield "def half";
    await cancelled;
  });
  const abort = new AbortController();
  await post({}, { signal: abort.signal });
  abort.abort();
  assert.ok(await cancelled);
});
