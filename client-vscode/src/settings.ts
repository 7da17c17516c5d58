/** The extension's settings, as the server's. */

import * as vscode from "vscode";
import type { EditorModels } from "./editorModels";

type Values = Record<string, unknown>;

/** The part of the Python extension's interface that is used here. */
interface PythonExtension {
  environments: { getActiveEnvironmentPath(resource?: vscode.Uri): { path: string } };
}

// The server would take the bridge on loopback for a small local model, and send it little context.
const HOSTED_CONTEXT_TOKENS = 8000;

/** What the user set for themselves. A workspace's value is never read. */
export function chosen<T>(name: string): T | undefined {
  return vscode.workspace.getConfiguration("audition").inspect<T>(name)?.globalValue || undefined;
}

let writing: Promise<unknown> = Promise.resolve();

/** Settings are written one by one, and a run must not start with the new model at the old address. */
export function remember(values: Values): Promise<void> {
  const written = writing.then(async () => {
    for (const [name, value] of Object.entries(values)) {
      await vscode.workspace.getConfiguration("audition").update(name, value, vscode.ConfigurationTarget.Global);
    }
  });
  writing = Promise.allSettled([written]);
  return written;
}

/** Each key belongs to one address, so that it cannot follow a change of address. */
export function secretName(baseUrl: string): string {
  return `key for ${baseUrl}`;
}

/** The server asks for the other settings whenever it needs them. */
export function pushed(): Values {
  return {
    lenses: vscode.workspace.getConfiguration("audition").get("lenses"),
    review_on_save: chosen("reviewOnSave") ?? false,
  };
}

export async function settingsFor(
  file: vscode.Uri | undefined,
  secrets: vscode.SecretStorage,
  editorModels: EditorModels,
): Promise<Values> {
  await writing;
  return {
    samples: withoutDefault("samples", file),
    repair: withoutDefault("repair", file),
    scope: withoutDefault("scope", file),
    timeout: withoutDefault("timeout", file),
    confirm_seconds: withoutDefault("confirmSeconds", file),
    compare_seconds: withoutDefault("compareSeconds", file),
    budget_seconds: withoutDefault("budgetSeconds", file),
    python: await interpreterFor(file),
    sandbox: chosen("sandbox"),
    network: chosen("network"),
    command: chosen("command"),
    ...(await model(secrets, editorModels)),
  };
}

/** A default of the extension's must not hide a value in `pyproject.toml` or `config.toml`. */
function withoutDefault(name: string, file: vscode.Uri | undefined): unknown {
  const values = vscode.workspace.getConfiguration("audition", file).inspect(name);
  return values?.workspaceFolderValue ?? values?.workspaceValue ?? values?.globalValue;
}

async function model(secrets: vscode.SecretStorage, editorModels: EditorModels): Promise<Values> {
  const [provider, baseUrl, name] = ["provider", "baseUrl", "model"].map((setting) => chosen<string>(setting));
  if (provider === "editor") {
    const { url, key } = await editorModels.bridge();
    return { provider: "openai", base_url: url, api_key: key, model: name, context_tokens: HOSTED_CONTEXT_TOKENS };
  }
  const address = process.env.AUDITION_BASE_URL || baseUrl; // the variable wins in the server
  return { provider, base_url: baseUrl, model: name, api_key: address && (await secrets.get(secretName(address))) };
}

export async function interpreterFor(file: vscode.Uri | undefined): Promise<string | undefined> {
  return chosen<string>("python") ?? (await activeInterpreter(file));
}

async function activeInterpreter(file: vscode.Uri | undefined): Promise<string | undefined> {
  try {
    const python = await vscode.extensions.getExtension<PythonExtension>("ms-python.python")?.activate();
    const interpreter = python?.environments.getActiveEnvironmentPath(file).path;
    return interpreter === "python" ? undefined : interpreter; // its answer while nothing has been chosen
  } catch {
    return undefined; // the server then looks for the project's environment by itself
  }
}
