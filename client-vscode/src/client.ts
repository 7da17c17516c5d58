/** The connection to the server. One serves every folder of the workspace. */

import { homedir } from "node:os";
import * as vscode from "vscode";
import { type InitializeParams, LanguageClient, type LanguageClientOptions } from "vscode-languageclient/node";
import { type Argument, type Misconfigured, VERSION, type View } from "./protocol";
import { pushed } from "./settings";
import type { Views } from "./views";

export interface Surroundings {
  log: vscode.LogOutputChannel;
  views: Views;
  files: vscode.FileSystemWatcher;
  settingsFor(file: vscode.Uri | undefined): Promise<object>;
  correct(wrong: Misconfigured): Promise<boolean>;
  changed(): void;
}

// A link in a hover can only ever show something.
const LINKABLE = ["audition.showDiff", "audition.showOutput", "audition.showRun", "audition.showReview"];

export class Client extends LanguageClient {
  constructor(command: string, { log, views, files, settingsFor, correct, changed }: Surroundings) {
    const options: LanguageClientOptions = {
      documentSelector: [{ language: "python", scheme: "file" }],
      initializationOptions: pushed,
      outputChannel: log,
      markdown: { isTrusted: { enabledCommands: LINKABLE } },
      synchronize: { fileEvents: files },
      middleware: {
        executeCommand: async (name, [argument], next) => {
          await prepare(name, argument, views);
          return next(name, [argument]);
        },
        workspace: {
          configuration: ({ items }) =>
            Promise.all(items.map(({ scopeUri }) => settingsFor(scopeUri ? vscode.Uri.parse(scopeUri) : undefined))),
        },
      },
    };
    super("audition", "Audition", { command, args: ["serve"], options: { cwd: homedir() } }, options);
    this.onNotification("audition/show", (view: View) => views.show(view));
    this.onNotification("audition/changed", changed);
    this.onRequest("audition/ask", ask);
    this.onRequest("audition/choose", choose);
    this.onRequest<boolean, never>("audition/configure", correct);
    this.onRequest("audition/save", save);
    this.onDidChangeState(changed);
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { audition: VERSION };
  }
}

/** Do the editor's part ahead of a command. */
async function prepare(command: string, argument: Argument, views: Views): Promise<void> {
  if (/review$/i.test(command)) return; // those are about a whole repository
  // The server knows only open files, and a diff may have taken the place of this one's tab.
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(argument.uri));
  if (command === "audition.accept" || command === "audition.refine") {
    await vscode.window.showTextDocument(document, { preview: false, viewColumn: views.panel.codeColumn() });
    await views.closeDiffs(argument);
  }
}

export async function ask({ prompt, value }: { prompt: string; value?: string }): Promise<string | null> {
  return (await vscode.window.showInputBox({ title: "Audition", prompt, value, ignoreFocusOut: true })) ?? null;
}

async function choose({ title, items, many }: { title: string; items: string[]; many: boolean }): Promise<number[]> {
  const listed = items.map((label, place) => ({ label, place }));
  const chosen = await vscode.window.showQuickPick(listed, { title, canPickMany: many, ignoreFocusOut: many });
  return [chosen ?? []].flat().map(({ place }) => place);
}

async function save({ uri }: { uri: string }): Promise<null> {
  const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri);
  if (document && document === vscode.window.activeTextEditor?.document) {
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  } else {
    // That command saves whichever editor is active, and the user has moved on to another.
    await document?.save();
  }
  return null;
}
