/** An OpenAI-compatible endpoint on loopback, behind a random key, for models that only the editor can reach. */

import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Refused, withRefusals } from "./refusals";

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

export type Ask = (model: string, messages: Message[], signal: AbortSignal) => AsyncIterable<string>;

export interface Bridge {
  url: string;
  key: string;
  close(): void;
}

// Refused, not ignored: the server then drops them, and its record does not claim that they applied.
const UNSUPPORTED = ["temperature", "max_tokens", "max_completion_tokens", "n", "reasoning_effort"];

export async function openBridge(ask: Ask): Promise<Bridge> {
  const key = randomBytes(32).toString("hex");
  const guarded = withRefusals(ask);
  const server = createServer((request, response) => {
    // Each request may count against the user's plan, so the server is to repeat none but after a rate limit.
    response.setHeader("x-should-retry", "false");
    answer(guarded, key, request, response).catch((failure: Error) => {
      const error = { message: failure.message, code: failure instanceof Refused ? failure.status : 500 };
      if (response.headersSent) response.end(event({ error }));
      else response.writeHead(error.code, { "content-type": "application/json" }).end(JSON.stringify({ error }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { url, key, close: () => server.close().closeAllConnections() };
}

async function answer(ask: Ask, key: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [given, wanted] = [Buffer.from(request.headers.authorization ?? ""), Buffer.from(`Bearer ${key}`)];
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) throw new Refused(401, "Wrong key");
  if (request.method !== "POST" || request.url !== "/v1/chat/completions") throw new Refused(404, "Not found");
  const body = (await json(request)) as { model: string; messages: Message[] };
  const unsupported = UNSUPPORTED.find((field) => field in body);
  if (unsupported) throw new Refused(400, `${unsupported} is not supported`);

  const abort = new AbortController();
  response.on("close", () => abort.abort());
  const choice = (content: string, finish_reason: string | null) =>
    event({ model: body.model, choices: [{ index: 0, delta: { content }, finish_reason }] });
  response.setHeader("content-type", "text/event-stream");
  for await (const piece of ask(body.model, body.messages, abort.signal)) response.write(choice(piece, null));
  response.end(choice("", "stop"));
}

function event(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}
