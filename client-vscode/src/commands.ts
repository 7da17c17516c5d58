/** The server's commands, for the palette, menus and keys, which cannot say by themselves what they act on. */

import * as vscode from "vscode";
import { ask } from "./client";
import type { Argument, Row } from "./protocol";
import type { Views } from "./views";

/** What a menu gives its command. The palette and keys give nothing. */
type Source = Row | vscode.Uri | vscode.SourceControl | undefined;
type Adjust = (argument: Argument) => Argument | Promise<Argument | undefined>;

const FORWARDED: Record<string, [command: string, adjust?: Adjust]> = {
  generate: ["generate", everySelected],
  generateWithInstruction: ["generate", (argument) => instructed(everySelected(argument))],
  generateWithScope: ["generate", (argument) => ({ ...everySelected(argument), chooseScope: true })],
  cancel: ["cancel"],
  showResults: ["showRun"],
  showDiff: ["showDiff"],
  showOutput: ["showOutput"],
  accept: ["accept"],
  acceptShown: ["accept"],
  acceptWithTests: ["accept", (argument) => ({ ...argument, withNewTests: true })],
  applyOnly: ["accept", (argument) => ({ ...argument, commit: false })],
  refine: ["refine"],
  // A row carries its run's scope, for Generate. Without one, a retry widens as far as the replies need.
  retry: ["retry", (argument) => ({ ...argument, scope: undefined })],
  proposeExamples: ["proposeExamples"],
  dismiss: ["dismiss"],
  recheck: ["recheck"],
  showRecord: ["showRecord"],
};

export function forwardedCommands(views: Views, isReady: () => Promise<boolean>): vscode.Disposable[] {
  const subjectFor = (source: Source) => subjectOf(source, views);
  return registered(FORWARDED, subjectFor, "Put the cursor inside a Python function first.", isReady);
}

const REVIEWING: Record<string, [command: string, adjust?: Adjust]> = {
  review: ["review"],
  reviewBranch: ["review", againstABase],
  reviewAttempts: ["review", withSources],
  showReview: ["showReview"],
  acceptReview: ["acceptReview"],
  cancelReview: ["cancelReview"],
  closeReview: ["closeReview"],
};

export function reviewCommands(isReady: () => Promise<boolean>): vscode.Disposable[] {
  return registered(REVIEWING, repositoryOf, "Open a folder that is a git repository first.", isReady);
}

function registered(
  commands: Record<string, [command: string, adjust?: Adjust]>,
  subjectFor: (source: Source) => Argument | undefined,
  withNoSubject: string,
  isReady: () => Promise<boolean>,
): vscode.Disposable[] {
  return Object.entries(commands).map(([name, [command, adjust]]) =>
    vscode.commands.registerCommand(`audition.ui.${name}`, async (...sources: Source[]) => {
      const subject = subjectFor(sources[0]);
      // A row's button gives `undefined` for its row while the view redraws. So does the view's own Review button
      // when no row has the focus, but a review needs none.
      if (sources.length > 0 && !sources[0] && command !== "review") {
        void vscode.window.showWarningMessage("The view was being redrawn, so nothing was done. Click again.");
      } else if (!subject) {
        void vscode.window.showWarningMessage(withNoSubject);
      } else if (await isReady()) {
        const argument = adjust ? await adjust(subject) : subject;
        if (argument) await vscode.commands.executeCommand(`audition.${command}`, argument);
      }
    }),
  );
}

/** A row of the side view, else the repository in the Source Control view, else the open file's, else the first. */
function repositoryOf(source: Source): Argument | undefined {
  if (source && "argument" in source) return source.argument ?? undefined;
  const places = [
    source && "rootUri" in source ? source.rootUri : undefined,
    vscode.window.activeTextEditor?.document.uri,
    vscode.workspace.workspaceFolders?.[0]?.uri,
  ];
  const uri = places.find((place) => place?.scheme === "file");
  return uri && { uri: uri.toString() };
}

async function againstABase(argument: Argument): Promise<Argument | undefined> {
  const base = (await ask({ prompt: "The branch that this one will be merged into, such as main." }))?.trim();
  return base ? { ...argument, base } : undefined;
}

async function withSources(argument: Argument): Promise<Argument | undefined> {
  const typed = await ask({ prompt: "The branches, worktrees or patch files to compare, with spaces between them." });
  const sources = typed?.match(/"[^"]+"|\S+/g)?.map((name) => name.replace(/^"(.+)"$/, "$1"));
  return sources ? { ...argument, sources } : undefined;
}

/** A row of the side view, else the candidate in a diff, else the function at the cursor. */
function subjectOf(source: Source, views: Views): Argument | undefined {
  if (source && "argument" in source) return source.argument ?? undefined;
  const editor = vscode.window.activeTextEditor;
  const uri = source instanceof vscode.Uri ? source : editor?.document.uri;
  const shown = uri && views.argumentOf(uri);
  if (shown) return shown;
  // A button above one editor must not act on the cursor in another.
  if (editor?.document.languageId !== "python" || uri?.toString() !== editor.document.uri.toString()) return undefined;
  const { start, end } = editor.selection;
  // A selection of whole lines ends at the start of the next one, which may begin another function.
  const endLine = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  return { uri: editor.document.uri.toString(), line: start.line, endLine };
}

function everySelected(argument: Argument): Argument {
  return { ...argument, wholeSelection: true };
}

let lastInstruction = "";

async function instructed(argument: Argument): Promise<Argument | undefined> {
  const instruction = await ask({ prompt: "Tell the model what you want of this code.", value: lastInstruction });
  lastInstruction = instruction ?? lastInstruction;
  return instruction === null ? undefined : { ...argument, instruction: instruction || undefined };
}
