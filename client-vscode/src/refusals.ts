/** The errors of the editor's models, as the statuses that tell the server what to do about them. */

import type { Ask } from "./bridge";

export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

// The editor does not pass on how long a rate limit lasts. Most limits are by the minute.
const REST_MILLISECONDS = 60_000;

/** After a rate limit, that model is not asked for a while: Copilot may block an extension that keeps asking. */
export function withRefusals(ask: Ask): Ask {
  const limits = new Map<string, { until: number; reason: string }>();

  function refuseIfLimited(model: string): void {
    const { until, reason } = limits.get(model) ?? { until: 0, reason: "" };
    const seconds = Math.ceil((until - Date.now()) / 1000);
    // The wait is in the message, and first in it: a limit can come after the headers, and a reason can name another.
    if (seconds > 0) throw new Refused(429, `Try again in ${seconds} s. ${reason}`);
  }

  return async function* (model, messages, signal) {
    refuseIfLimited(model);
    try {
      yield* ask(model, messages, signal);
    } catch (thrown) {
      const { name, code, message } = thrown as Error & { code?: string };
      if (name === "ChatRateLimited" || code === "Blocked") {
        limits.set(model, { until: Date.now() + REST_MILLISECONDS, reason: message });
        refuseIfLimited(model);
      }
      if (name === "ChatQuotaExceeded") throw new Refused(402, message);
      if (code === "NotFound") throw new Refused(404, message || code);
      if (code === "NoPermissions") throw new Refused(400, message || code); // a 403 would read as a wrong key
      throw thrown;
    }
  };
}
