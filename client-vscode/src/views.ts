/** What the server asks to have shown: a page, a diff, a text, or the hover. */

import { createHash } from "node:crypto";
import * as vscode from "vscode";
import type { Panel } from "./panel";
import type { Argument, DiffView, TextView, View } from "./protocol";

// Menus tell the views apart by these.
const PLAIN = "audition";
const ACCEPTABLE = "audition-acceptable";
const UNACCEPTABLE = "audition-unacceptable";

export class Views implements vscode.Disposable {
  private readonly shown = new Map<string, { text: string; view?: DiffView | TextView }>();
  private readonly remark = vscode.window.createTextEditorDecorationType({
    // The words may lie beyond the edge of a narrow pane.
    textDecoration: "underline wavy var(--vscode-editorWarning-foreground)",
    after: {
      textDecoration: "none",
      color: new vscode.ThemeColor("editorWarning.foreground"),
      fontStyle: "italic",
      margin: "0 0 0 2em",
    },
  });
  private readonly note = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    color: new vscode.ThemeColor("editor.foreground"),
    backgroundColor: new vscode.ThemeColor("editorWidget.background"),
  });
  private readonly listeners = vscode.Disposable.from(
    this.remark,
    this.note,
    ...[PLAIN, ACCEPTABLE, UNACCEPTABLE].map((scheme) =>
      vscode.workspace.registerTextDocumentContentProvider(scheme, {
        provideTextDocumentContent: (uri) => this.shown.get(uri.query)?.text ?? "# Open this again from the results.\n",
      }),
    ),
    vscode.window.onDidChangeVisibleTextEditors(() => this.decorate()),
  );

  constructor(readonly panel: Panel) {}

  async show(view: View): Promise<void> {
    const viewColumn = this.panel.codeColumn();
    if (view.kind === "page") {
      await this.panel.show(view);
    } else if (view.kind === "text") {
      await vscode.window.showTextDocument(this.uri(view.name, view.text, view), { preview: true, viewColumn });
    } else if (view.kind === "hover") {
      const selection = new vscode.Range(view.line, view.character, view.line, view.character);
      await vscode.window.showTextDocument(vscode.Uri.parse(view.uri), { selection, viewColumn });
      await vscode.commands.executeCommand("editor.action.showHover");
    } else {
      await vscode.commands.executeCommand(
        "vscode.diff",
        this.uri(view.name, view.before),
        this.uri(view.name, view.after, view),
        view.title,
        { preview: true, viewColumn, selection: new vscode.Range(view.line, 0, view.line, 0) },
      );
      const editor = vscode.window.activeTextEditor;
      if (editor && this.shown.get(editor.document.uri.query)?.view === view) {
        editor.revealRange(new vscode.Range(view.line, 0, view.line, 0), vscode.TextEditorRevealType.AtTop);
      }
      this.decorate();
    }
  }

  /** The candidate that a diff shows. */
  argumentOf(uri: vscode.Uri): Argument | undefined {
    return this.shown.get(uri.query)?.view?.argument ?? undefined;
  }

  async closeDiffs({ uri }: Argument): Promise<void> {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const showsCandidate = ({ input }: vscode.Tab) =>
      (input instanceof vscode.TabInputTextDiff && this.argumentOf(input.modified)?.uri === uri) ||
      (input instanceof vscode.TabInputText && this.argumentOf(input.uri)?.uri === uri);
    await vscode.window.tabGroups.close(tabs.filter(showsCandidate));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  /** Named by content, so that showing a thing again finds its tab, and no tab ever holds an older text. */
  private uri(name: string, text: string, view?: DiffView | TextView): vscode.Uri {
    const scheme = !view?.argument ? PLAIN : view.acceptable ? ACCEPTABLE : UNACCEPTABLE;
    const query = createHash("sha256")
      .update(JSON.stringify([text, view?.argument]))
      .digest("hex")
      .slice(0, 16);
    this.shown.set(query, { text, view });
    return vscode.Uri.from({ scheme, path: `/${name}`, query });
  }

  private decorate(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const view = this.shown.get(editor.document.uri.query)?.view;
      if (view?.kind !== "diff") continue;
      const remarks = view.remarks.map(({ line, text }) => {
        const { range, firstNonWhitespaceCharacterIndex } = editor.document.lineAt(line);
        return {
          range: range.with(new vscode.Position(line, firstNonWhitespaceCharacterIndex)),
          hoverMessage: new vscode.MarkdownString().appendCodeblock(text.replaceAll("`", "'"), "text"),
          renderOptions: { after: { contentText: text } },
        };
      });
      editor.setDecorations(this.remark, remarks);
      editor.setDecorations(this.note, [new vscode.Range(view.line, 0, view.line + view.height - 1, 0)]);
    }
  }
}
