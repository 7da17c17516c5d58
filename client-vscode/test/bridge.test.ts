import assert from "node:assert/strict";
import { once } from "node:events";
import { type TestContext, test } from "node:test";
import { type Ask, openBridge } from "../src/bridge";
import { Refused } from "../src/refusals";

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
  const post = await bridged(context, echo);
  for (const field of ["temperature", "reasoning_effort"]) {
    const response = await post({ [field]: 1 });
    assert.equal(response.status, 400);
    assert.match(await response.text(), new RegExp(field));
  }
});

function failing(fields: object, ...before: string[]): Ask {
  return async function* () {
    yield* before;
    throw Object.assign(new Error("Not now"), fields);
  };
}

for (const limit of [{ name: "ChatRateLimited" }, { name: "LanguageModelError", code: "Blocked" }]) {
  test(`after ${limit.code ?? limit.name}, the wait is named and that model is left alone`, async (context) => {
    let now = Date.now();
    context.mock.method(Date, "now", () => now);
    const ask = context.mock.fn(echo, failing(limit), { times: 1 });
    const post = await bridged(context, ask);
    const refusal = async () => {
      const response = await post();
      return [response.status, ((await response.json()) as { error: Error }).error.message];
    };

    assert.deepEqual(await refusal(), [429, "Try again in 60 s. Not now"]);
    now += 45_000;
    assert.deepEqual(await refusal(), [429, "Try again in 15 s. Not now"]);
    assert.equal(ask.mock.callCount(), 1);
    assert.equal((await post({ model: "vendor/other" })).status, 200);
    now += 15_000;
    assert.equal((await post()).status, 200);
  });
}

test("a rate limit in mid-reply names its wait too", async (context) => {
  const post = await bridged(context, failing({ name: "ChatRateLimited" }, "def half"));
  const { error } = (await events(await post())).at(-1);
  assert.equal(error.code, 429);
  assert.match(error.message, /^Try again in \d+ s/);
});

test("any other failure has its own status, and is not to be repeated", async (context) => {
  const cases = [
    [{ name: "ChatQuotaExceeded" }, 402],
    [{ code: "NotFound" }, 404],
    [{ code: "NoPermissions" }, 400],
    [{}, 500],
  ] as const;
  for (const [fields, status] of cases) {
    const response = await (await bridged(context, failing(fields)))();
    assert.deepEqual([response.status, response.headers.get("x-should-retry")], [status, "false"]);
  }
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
