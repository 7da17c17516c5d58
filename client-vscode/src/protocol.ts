/** What the server and this extension say to each other beyond LSP. Its other half is `lsp/extension.py`. */

export const VERSION = 1;

/** The one object that each of the server's commands takes. */
export interface Argument {
  uri: string;
  function?: string;
  line?: number;
  endLine?: number;
  wholeSelection?: boolean;
  scope?: string;
  chooseScope?: boolean;
  candidate?: string;
  instruction?: string;
  commit?: boolean;
  withNewTests?: boolean;
  base?: string;
}

export interface TextView {
  kind: "text";
  name: string;
  text: string;
  acceptable: boolean;
  /** The candidate, where the text is its diff. */
  argument: Argument | null;
}

export interface DiffView {
  kind: "diff";
  name: string;
  title: string;
  before: string;
  after: string;
  line: number;
  remarks: { line: number; text: string }[];
  acceptable: boolean;
  argument: Argument;
}

export interface HoverView {
  kind: "hover";
  uri: string;
  line: number;
  character: number;
}

export type View = TextView | DiffView | HoverView;

/** A row of the side view. */
export interface Row {
  id: string;
  label: string;
  description: string;
  look: "busy" | "run" | "group" | "question" | "recommended" | "passed" | "failed" | "other";
  role: string;
  expanded: boolean;
  command: string | null;
  argument: Argument | null;
  children: Row[];
}
