/** The models that the editor already has, such as Copilot's. */

import * as vscode from "vscode";
import { type Bridge, type Message, openBridge } from "./bridge";
import { Refused } from "./refusals";

export function nameOf(model: vscode.LanguageModelChat): string {
  return `${model.vendor}/${model.id}`;
}

export class EditorModels implements vscode.Disposable {
  private opened: Promise<Bridge> | undefined;

  /** Nothing listens until one of these models is wanted. */
  bridge(): Promise<Bridge> {
    this.opened ??= openBridge(ask);
    return this.opened;
  }

  dispose(): void {
    void this.opened?.then((bridge) => bridge.close());
  }
}

async function* ask(name: string, messages: Message[], signal: AbortSignal): AsyncIterable<string> {
  const model = (await vscode.lm.selectChatModels()).find((known) => nameOf(known) === name);
  if (!model) throw new Refused(404, "the editor does not offer it now. Run “Audition: Choose Model”");
  const cancellation = new vscode.CancellationTokenSource();
  signal.addEventListener("abort", () => cancellation.cancel());
  const { User, Assistant } = vscode.LanguageModelChatMessage; // there is no system role
  const chat = messages.map(({ role, content }) => (role === "assistant" ? Assistant(content) : User(content)));
  try {
    const options = { justification: "Audition samples several versions of a function, and tests each one." };
    yield* (await model.sendRequest(chat, options, cancellation.token)).text;
  } finally {
    cancellation.dispose();
  }
}
