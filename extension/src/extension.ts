// Wires the parts together. The server starts only when the chat or a command first needs it.
import * as vscode from "vscode";
import { createActions } from "./actions";
import { Approvals } from "./approvals";
import { Chat } from "./chat";
import { registerCommands } from "./commands";
import { Diffs } from "./diffs";
import { diagnostics } from "./documents";
import { Environment } from "./environment";
import { Mentions } from "./mentions";
import { Panel } from "./panel";
import type { Handlers } from "./server";
import { createStatusBar } from "./statusBar";
import { Supervisor } from "./supervisor";

export interface Parts {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  supervisor: Supervisor;
  panel: Panel;
  chat: Chat;
  approvals: Approvals;
  diffs: Diffs;
  mentions: Mentions;
}

let stopServer: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Handrail", { log: true });
  const panel = new Panel(context.extensionUri);
  const diffs = new Diffs();
  const approvals = new Approvals(panel, diffs);
  const handlers: Handlers = {
    "handrail/event": ({ event }) => chat.onEvent(event),
    "handrail/approve": (request, cancellation) => approvals.ask(request, cancellation),
    "handrail/diagnostics": diagnostics,
  };
  const supervisor = new Supervisor(new Environment(context, log), handlers, log);
  const chat: Chat = new Chat(context, supervisor, panel, approvals);
  const root = () => chat.state.info?.workspace ?? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? "";
  const parts = { context, log, supervisor, panel, chat, approvals, diffs, mentions: new Mentions(root) };
  const restart = () => supervisor.wanted && supervisor.restart();
  stopServer = () => supervisor.stop();

  context.subscriptions.push(
    log,
    diffs,
    panel.register(createActions(parts)),
    createStatusBar(chat.onState),
    ...registerCommands(parts),
    context.secrets.onDidChange(() => chat.sync(false)),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(() =>
      supervisor.phase.kind === "noFolder" ? restart() : chat.sync(false),
    ),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (["serverCommand", "pythonPath"].some((name) => change.affectsConfiguration(`handrail.${name}`))) restart();
      else if (change.affectsConfiguration("handrail")) void chat.sync(false);
    }),
  );
}

export async function deactivate(): Promise<void> {
  await stopServer?.();
}
