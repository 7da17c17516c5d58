/** Get a server to start: the one that the user named, the one on PATH, or the extension's own. */

import * as vscode from "vscode";
import { OwnEnvironment, which } from "./executable";
import { chosen } from "./settings";

export class Setup {
  private readonly own: OwnEnvironment;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.own = new OwnEnvironment(context.globalStorageUri.fsPath, context.asAbsolutePath("wheel"));
  }

  find(): string | undefined {
    const named = chosen<string>("path");
    return named ? which(named) : (this.own.command ?? which("audition"));
  }

  /** Say why there is no server, and offer the way out. */
  async explain(): Promise<void> {
    if (process.platform === "win32") {
      void vscode.window.showWarningMessage("Audition does not run on Windows itself. Open the folder in WSL.");
    } else if (chosen("path")) {
      if (await vscode.window.showErrorMessage("The setting audition.path names no program.", "Open settings")) {
        await vscode.commands.executeCommand("workbench.action.openSettings", "audition.path");
      }
    } else {
      const offer = "Audition needs its server. Install it, with its dependencies, in an environment of its own?";
      if (await vscode.window.showInformationMessage(offer, "Install")) {
        await vscode.commands.executeCommand("audition.ui.install");
      }
    }
  }

  async install(): Promise<void> {
    const abort = new AbortController();
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing Audition", cancellable: true };
    try {
      await vscode.window.withProgress(options, (_, token) => {
        token.onCancellationRequested(() => abort.abort());
        return this.own.install((text) => this.log.info(text), abort.signal);
      });
    } catch (error) {
      if (abort.signal.aborted) return;
      const message = `Audition could not be installed. ${(error as Error).message}`;
      void vscode.window.showErrorMessage(message, "Show log").then((show) => show && this.log.show());
    }
  }
}
