/** The side view. The server says what its rows are. */

import * as vscode from "vscode";
import type { Row } from "./protocol";

const icon = (name: string, color?: string) =>
  new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
const ICONS: Record<Row["look"], vscode.ThemeIcon> = {
  busy: icon("loading~spin"),
  plain: icon("circle-small"),
  question: icon("question", "editorWarning.foreground"),
  recommended: icon("star-full", "testing.iconPassed"),
  passed: icon("pass", "testing.iconPassed"),
  failed: icon("error", "testing.iconFailed"),
  unjudged: icon("circle-slash", "testing.iconSkipped"),
};

export class Runs implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private rows: Row[] = [];

  constructor(private readonly fetch: () => Promise<Row[]>) {}

  /**
   * From the moment that VS Code hears of a change until it has the new rows, it shows the old ones but no longer
   * knows which one a button belongs to. So it is told only once they are here, and only if they differ.
   */
  async refresh(): Promise<void> {
    const rows = await this.fetch();
    if (JSON.stringify(rows) === JSON.stringify(this.rows)) return;
    this.rows = rows;
    this.changed.fire();
  }

  dispose(): void {
    this.changed.dispose();
  }

  getChildren(row?: Row): Row[] {
    return row ? row.children : this.rows;
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    return {
      id: row.id,
      label: row.label,
      description: row.description,
      tooltip: `${row.label}  ${row.description}`, // a string, which is never read as Markdown
      iconPath: ICONS[row.look],
      contextValue: row.role,
      // Expand a row even before it has children, or it would stay collapsed when it gains them.
      collapsibleState: row.expanded ? Expanded : row.children.length ? Collapsed : None,
      command: row.command ? { title: row.label, command: row.command, arguments: [row.argument] } : undefined,
    };
  }
}
