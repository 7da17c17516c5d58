/** The server's commands, for the palette, menus and keys, which cannot say by themselves what they act on. */

import * as vscode from "vscode";
import { ask } from "./client";
import type { Argument, Row } from "./protocol";
import type { Views } from "./views";

type Adjust = (argument: Argument) => Argument | Promise<Argument | undefined>;

const FORWARDED: Record<string, [command: string, adjust?: Adjust]> = {
  generate: ["generate", everySelected],
  generateWithInstruction: ["generate", (argument) => instructed(everySelected(argument))],
  generateWithScope: ["generate", (argument) => ({ ...everySelected(argument), chooseScope: true })],
  cancel: ["cancel"],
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
  return Object.entries(FORWARDED).map(([name, [command, adjust]]) =>
    vscode.commands.registerCommand(`audition.ui.${name}`, async (source?: Row | vscode.Uri) => {
      const subject = subjectOf(source, views);
      if (!subject) {
        void vscode.window.showWarningMessage("Put the cursor inside a Python function first.");
      } else if (await isReady()) {
        const argument = adjust ? await adjust(subject) : subject;
        if (argument) await vscode.commands.executeCommand(`audition.${command}`, argument);
      }
    }),
  );
}

/** A row of the side view, else the candidate in a diff, else the function at the cursor. */
function subjectOf(source: Row | vscode.Uri | undefined, views: Views): Argument | undefined {
  if (source && "argument" in source) return source.argument ?? undefined;
  const editor = vscode.window.activeTextEditor;
  const uri = source instanceof vscode.Uri ? source : editor?.document.uri;
  const shown = uri && views.argumentOf(uri);
  if (shown || editor?.document.languageId !== "python") return shown;
  const { start, end } = editor.selection;
  // A selection of whole lines ends at the start of the next one, which may begin another function.
  const endLine = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  return { uri: editor.document.uri.toString(), line: start.line, endLine };
}

function everySelected(argument: Argument): Argument {
  return { ...argument, wholeSelection: true };
}

async function instructed(argument: Argument): Promise<Argument | undefined> {
  const instruction = await ask({ prompt: "Tell the model what you want of this code." });
  return instruction === null ? undefined : { ...argument, instruction: instruction || undefined };
}
