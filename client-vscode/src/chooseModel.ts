/** "Choose Model": a few questions, and then the user's settings and a key in the editor's secret storage. */

import * as vscode from "vscode";
import { nameOf } from "./editorModels";
import type { Misconfigured } from "./protocol";
import { chosen, remember, secretName } from "./settings";

interface Choice {
  provider: string;
  baseUrl?: string;
  model?: string;
  command?: string;
}

const TITLE = "Audition: Choose Model";
const LIST_MILLISECONDS = 3000;
const HOSTS = [
  { label: "OpenAI", provider: "openai", description: "https://api.openai.com/v1" },
  { label: "Anthropic", provider: "anthropic", description: "https://api.anthropic.com" },
  { label: "OpenRouter", provider: "openai", description: "https://openrouter.ai/api/v1" },
  { label: "Gemini", provider: "openai", description: "https://generativelanguage.googleapis.com/v1beta/openai" },
  { label: "Another OpenAI-compatible service", provider: "openai", description: "" },
];

export async function chooseModel(secrets: vscode.SecretStorage): Promise<boolean> {
  const ways = [
    {
      label: "$(chip) Embedded",
      detail: "Runs on this machine with no key, after a download of 1 GB or more. Suits small functions.",
      ask: async (): Promise<Choice> => ({ provider: "embedded" }),
    },
    { label: "$(server) Local server", detail: "Ollama, llama-server, LM Studio or vLLM.", ask: local },
    {
      label: "$(cloud) Hosted",
      detail: "OpenAI, Anthropic and others. Your code goes to that service, and the key into secret storage.",
      ask: () => hosted(secrets),
    },
    {
      label: "$(sparkle) From this editor",
      detail: "A model that another extension provides, such as Copilot's. Each sample is one request.",
      ask: fromEditor,
    },
    {
      label: "$(terminal) A command",
      detail: "Any program that reads a prompt and prints a reply, such as a tool that you already pay for.",
      ask: () => fromCommand(chosen("command")),
    },
  ];
  const choice = await (await pick(ways, "Where should candidates come from?"))?.ask();
  if (choice) await remember({ model: undefined, baseUrl: undefined, ...choice });
  return choice !== undefined;
}

/** Ask for the one setting that seems to be wrong, and keep the rest. Gives whether to try again. */
export async function correct(wrong: Misconfigured, secrets: vscode.SecretStorage): Promise<boolean> {
  if (chosen("provider") === "editor") return chooseModel(secrets);
  if (wrong.setting === "command") {
    const choice = await fromCommand(wrong.command);
    if (choice) await remember({ command: choice.command });
    return choice !== undefined;
  }
  const title = `Audition: ${[wrong.model, wrong.baseUrl].filter(Boolean).join(" at ")}`;
  if (wrong.setting === "api_key") {
    const key = await input({ title, prompt: "The API key. It goes into secret storage.", password: true });
    if (!key) return false;
    await secrets.store(secretName(wrong.baseUrl), key);
    // The address may have come from config.toml, and a stored key is sent only to the one that is set here.
    await remember({ baseUrl: wrong.baseUrl });
    return true;
  }
  const isAddress = wrong.setting === "base_url";
  const typed = isAddress
    ? await address(wrong.baseUrl, title)
    : await modelAt(wrong.baseUrl, wrong.model ?? "", title);
  if (typed) await remember({ [isAddress ? "baseUrl" : "model"]: typed });
  return Boolean(typed);
}

async function local(): Promise<Choice | undefined> {
  const baseUrl = await address("http://localhost:11434/v1");
  if (!baseUrl) return undefined;
  const model = await modelAt(baseUrl, chosen("model"));
  return model ? { provider: "openai", baseUrl, model } : undefined;
}

async function hosted(secrets: vscode.SecretStorage): Promise<Choice | undefined> {
  const host = await pick(HOSTS, "Which service?");
  const baseUrl = host && (host.description || (await address("https://")));
  const model = baseUrl && (await modelName());
  if (!host || !baseUrl || !model) return undefined;
  const otherwise = (await secrets.get(secretName(baseUrl))) ? "keep the stored one" : "use the environment's";
  const key = await input({ prompt: `The API key. Leave it empty to ${otherwise}.`, password: true });
  if (key) await secrets.store(secretName(baseUrl), key);
  return key === undefined ? undefined : { provider: host.provider, baseUrl, model };
}

async function fromEditor(): Promise<Choice | undefined> {
  const models = (await vscode.lm.selectChatModels()).map((one) => ({ label: one.name, description: nameOf(one) }));
  if (!models.length) {
    void vscode.window.showWarningMessage("No extension provides a model. Sign in to one that does, and try again.");
    return undefined;
  }
  const model = await pick(models, "Which model?");
  return model && { provider: "editor", model: model.description };
}

async function fromCommand(value: string | undefined): Promise<Choice | undefined> {
  const command = await input({ prompt: "The command. It gets the prompt on stdin, in an empty folder.", value });
  return command ? { provider: "command", command } : undefined;
}

async function modelAt(baseUrl: string, value: string | undefined, title = TITLE): Promise<string | undefined> {
  const listed = (await listedModels(baseUrl)).map((label) => ({ label }));
  return listed.length ? (await pick(listed, "Which model?"))?.label : modelName(value, title);
}

async function listedModels(baseUrl: string): Promise<string[]> {
  try {
    const response = await fetch(`${baseUrl}/models`, { signal: AbortSignal.timeout(LIST_MILLISECONDS) });
    return ((await response.json()) as { data: { id: string }[] }).data.map(({ id }) => id);
  } catch {
    return []; // it may not be running yet
  }
}

async function address(value: string, title = TITLE): Promise<string | undefined> {
  const validateInput = (text: string) =>
    /^\s*https?:\/\/\S+\s*$/.test(text) ? null : "Give an http or https address.";
  return (await input({ title, prompt: "The server's address.", value, validateInput }))?.replace(/\/+$/, "");
}

function modelName(value = chosen<string>("model"), title = TITLE): Promise<string | undefined> {
  return input({ title, prompt: "The model's name, as the server spells it.", value });
}

// The picker and the input box stay open while the user fetches a name or a key from another window.
function pick<T extends vscode.QuickPickItem>(items: T[], placeHolder: string): Thenable<T | undefined> {
  return vscode.window.showQuickPick(items, { title: TITLE, placeHolder, ignoreFocusOut: true });
}

async function input(options: vscode.InputBoxOptions): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ title: TITLE, ignoreFocusOut: true, ...options }))?.trim();
}
