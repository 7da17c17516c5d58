/** Put the parts together, and keep a server running. */

import * as vscode from "vscode";
import { DidChangeConfigurationNotification } from "vscode-languageclient/node";
import { offerToTheAgent } from "./agent";
import { chooseModel, correct } from "./chooseModel";
import { Client } from "./client";
import { forwardedCommands, reviewCommands } from "./commands";
import { EditorModels } from "./editorModels";
import { Panel } from "./panel";
import type { PageContent, PageView, Row } from "./protocol";
import { Runs } from "./runs";
import { pushed, settingsFor } from "./settings";
import { Setup } from "./setup";
import { statusItem } from "./status";
import { Views } from "./views";

// Longer than the default, so that a run in progress can end its test processes.
const STOP_MILLISECONDS = 10_000;

let client: Client | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Audition", { log: true });
  const files = vscode.workspace.createFileSystemWatcher("**/*.py");
  const panel = new Panel(vscode.Uri.joinPath(context.extensionUri, "media"), page);
  const [setup, views, editorModels] = [new Setup(context, log), new Views(panel), new EditorModels()];
  const running = () => (client?.isRunning() ? client : undefined);
  const runs = new Runs(async () => (await running()?.sendRequest<Row[]>("audition/runs", {})) ?? []);
  const status = statusItem(() => running() !== undefined);
  const agent = offerToTheAgent(() => setup.find());

  function changed(): void {
    runs.refresh().catch((error) => log.error(error));
    status.update();
    panel.refresh().catch((error) => log.error(error));
  }

  async function page(subject: PageView): Promise<PageContent | null> {
    // The server knows only open files, and a diff may have taken the place of this one's tab.
    if (!subject.review) await vscode.workspace.openTextDocument(vscode.Uri.parse(subject.uri));
    return (await running()?.sendRequest<PageContent | null>("audition/page", subject)) ?? null;
  }

  async function start(): Promise<void> {
    const command = setup.find();
    if (!command) return void setup.explain();
    log.info(`Starting ${command}`);
    agent.update(); // it may only just have been installed
    client = new Client(command, {
      log,
      views,
      files,
      changed,
      correct: (wrong) => correct(wrong, context.secrets),
      settingsFor: (file) => settingsFor(file, context.secrets, editorModels),
    });
    await client.start();
  }

  // One at a time, since two clients cannot register the same commands.
  let restarted = Promise.resolve();
  function restart(meanwhile?: () => Promise<void>): Promise<void> {
    restarted = restarted
      .then(deactivate)
      .then(meanwhile)
      .then(start)
      .catch((error) => log.error(error))
      .then(changed);
    return restarted;
  }

  async function isReady(): Promise<boolean> {
    await restarted;
    if (!running()) await restart();
    return running() !== undefined;
  }

  context.subscriptions.push(
    ...[log, files, panel, views, editorModels, status, agent, runs],
    ...forwardedCommands(views, isReady),
    ...reviewCommands(isReady),
    vscode.window.registerTreeDataProvider("audition.runs", runs),
    vscode.commands.registerCommand("audition.ui.chooseModel", () => chooseModel(context.secrets)),
    vscode.commands.registerCommand("audition.ui.install", () => restart(() => setup.install())),
    vscode.commands.registerCommand("audition.ui.restart", () => restart()),
    vscode.commands.registerCommand("audition.ui.showLog", () => log.show()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("audition.path")) void restart();
      else if (change.affectsConfiguration("audition")) {
        void running()?.sendNotification(DidChangeConfigurationNotification.type, { settings: { audition: pushed() } });
      }
    }),
  );
  void restart();
}

export async function deactivate(): Promise<void> {
  const stopping = client;
  client = undefined;
  if (stopping?.isRunning()) await stopping.dispose(STOP_MILLISECONDS);
}
