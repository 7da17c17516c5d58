/** Offer Audition's MCP server to the editor's own agent, once for each folder of the workspace. */

import * as vscode from "vscode";
import { chosen, interpreterFor } from "./settings";

/** The part of VS Code 1.101's interface that is used here. Older releases lack it, and run all the rest. */
interface Mcp {
  McpStdioServerDefinition: new (label: string, command: string, args: string[], env: Record<string, string>) => object;
  lm: { registerMcpServerDefinitionProvider?(id: string, provider: object): vscode.Disposable };
}

export function offerToTheAgent(find: () => string | undefined): vscode.Disposable & { update(): void } {
  const [mcp, changed] = [vscode as unknown as Mcp, new vscode.EventEmitter<void>()];

  async function servers(): Promise<object[]> {
    const [command, folders] = [find(), vscode.workspace.workspaceFolders ?? []];
    if (!command) return [];
    return Promise.all(
      folders.map(async ({ name, uri }) => {
        const label = folders.length > 1 ? `Audition (${name})` : "Audition";
        return new mcp.McpStdioServerDefinition(label, command, ["mcp", uri.fsPath], await variables(uri));
      }),
    );
  }

  const provider = { onDidChangeMcpServerDefinitions: changed.event, provideMcpServerDefinitions: servers };
  const update = () => changed.fire();
  const listeners = vscode.Disposable.from(
    changed,
    mcp.lm.registerMcpServerDefinitionProvider?.("audition", provider) ?? { dispose() {} },
    vscode.workspace.onDidChangeWorkspaceFolders(update),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("audition") && update()),
  );
  return { update, dispose: () => listeners.dispose() };
}

/** The MCP server cannot ask the editor for settings, so it is started with those that decide how tests run. */
async function variables(folder: vscode.Uri): Promise<Record<string, string>> {
  const values = {
    AUDITION_PYTHON: await interpreterFor(folder),
    AUDITION_SANDBOX: chosen("sandbox"),
    AUDITION_NETWORK: chosen("network"),
  };
  return Object.fromEntries(Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
}
