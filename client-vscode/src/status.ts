/** The status bar item: which model is chosen, or that there is no server. */

import * as vscode from "vscode";
import { chosen } from "./settings";

export function statusItem(isRunning: () => boolean): vscode.Disposable & { update(): void } {
  const item = vscode.window.createStatusBarItem("audition", vscode.StatusBarAlignment.Right);
  item.name = "Audition";
  const update = () => {
    const model = chosen<string>("model")?.split("/").pop() ?? chosen<string>("provider");
    if (isRunning()) {
      item.text = model ? `$(beaker) Audition: ${model}` : "$(beaker) Audition";
      item.tooltip = "Choose the model that writes candidates";
      item.command = "audition.ui.chooseModel";
    } else {
      item.text = "$(debug-disconnect) Audition";
      item.tooltip = "The server is not running. Click to start it";
      item.command = "audition.ui.restart";
    }
    if (vscode.window.activeTextEditor?.document.languageId === "python") item.show();
    else item.hide();
  };
  const listeners = vscode.Disposable.from(
    item,
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidChangeConfiguration(update),
  );
  return { update, dispose: () => listeners.dispose() };
}
