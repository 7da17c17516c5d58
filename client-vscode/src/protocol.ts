/** What the server and this extension say to each other beyond LSP. Its other half is `lsp/extension.py`. */

export const VERSION = 2;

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
  sources?: string[];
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
  /** Where the note is, on both sides. */
  line: number;
  height: number;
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

export interface PageView {
  kind: "page";
  uri: string;
  function: string | null;
  review: boolean;
}

export type View = TextView | DiffView | HoverView | PageView;

/** A page as it stands now. */
export interface PageContent {
  title: string;
  html: string;
  /** By the `data-action` of each button. */
  commands: { command: string; arguments: [Argument] }[];
}

/** The model's settings that are in force, and the one that seems to be wrong. */
export type Misconfigured =
  | { setting: "api_key" | "base_url" | "model"; baseUrl: string; model: string | null }
  | { setting: "command"; command: string };

/** A row of the side view. */
export interface Row {
  id: string;
  label: string;
  description: string;
  look: "busy" | "passed" | "recommended" | "question" | "failed" | "unjudged" | "plain";
  role: string;
  expanded: boolean;
  command: string | null;
  argument: Argument | null;
  children: Row[];
}
