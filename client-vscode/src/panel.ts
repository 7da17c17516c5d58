/** The panel beside the code, which shows one function's page or a review's. The server writes it. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { PageContent, PageView } from "./protocol";

/** From the page: the button that was pressed and the text that it was part of; or nothing, once it has loaded. */
type Message = { action: number; version: number } | null;

export class Panel implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  private subject?: PageView;
  private content?: PageContent;
  private version = 0;

  constructor(
    private readonly media: vscode.Uri,
    private readonly fetch: (subject: PageView) => Promise<PageContent | null>,
  ) {}

  async show(subject: PageView): Promise<void> {
    if (JSON.stringify(subject) !== JSON.stringify(this.subject)) this.content = undefined;
    this.subject = subject;
    if (this.panel) this.panel.reveal();
    else this.panel = this.open();
    await this.refresh();
  }

  async refresh(): Promise<void> {
    const { panel, subject } = this;
    if (!panel?.visible || !subject) return;
    const content = await this.fetch(subject);
    if (panel !== this.panel || subject !== this.subject) return;
    if (!content) return void panel.dispose();
    if (JSON.stringify(content) === JSON.stringify(this.content)) return;
    // The version changes only with the buttons' commands, so a click still counts if only the text was redrawn.
    if (JSON.stringify(content.commands) !== JSON.stringify(this.content?.commands)) this.version += 1;
    const isNew = !this.content;
    this.content = content;
    panel.title = `Audition: ${content.title}`;
    await panel.webview.postMessage({ html: content.html, version: this.version, isNew });
  }

  /** Where the code is, so that a diff or a file opened from the panel does not cover it. */
  codeColumn(): vscode.ViewColumn | undefined {
    const { activeTabGroup, all } = vscode.window.tabGroups;
    const isInPanel = this.panel?.visible && this.panel.viewColumn === activeTabGroup.viewColumn;
    return isInPanel ? all.find((group) => group !== activeTabGroup)?.viewColumn : undefined;
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private open(): vscode.WebviewPanel {
    // In an editor that is split already, a third column would be too narrow to read.
    const { activeTabGroup, all } = vscode.window.tabGroups;
    const column = all.find((group) => group !== activeTabGroup)?.viewColumn ?? vscode.ViewColumn.Beside;
    const options = { enableScripts: true, enableFindWidget: true, localResourceRoots: [this.media] };
    const panel = vscode.window.createWebviewPanel("audition.page", "Audition", column, options);
    panel.webview.html = this.frame(panel.webview);
    panel.webview.onDidReceiveMessage((message: Message) => this.receive(message));
    panel.onDidDispose(() => {
      this.panel = this.content = undefined;
    });
    return panel;
  }

  private async receive(message: Message): Promise<void> {
    if (message === null) {
      this.content = undefined; // the page is loaded anew each time that it comes into view
      return this.refresh();
    }
    const chosen = message.version === this.version ? this.content?.commands[message.action] : undefined;
    if (chosen) await vscode.commands.executeCommand(chosen.command, ...chosen.arguments);
  }

  private frame(webview: vscode.Webview): string {
    const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.media, name));
    const nonce = randomUUID();
    const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'`;
    return `<!DOCTYPE html>
      <html lang="en">
        <head>
          <meta http-equiv="Content-Security-Policy" content="${policy}">
          <link rel="stylesheet" href="${address("page.css")}">
        </head>
        <body><main></main><script nonce="${nonce}" src="${address("page.js")}"></script></body>
      </html>`;
  }
}
