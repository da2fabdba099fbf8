// The commands of the palette, the menus and the light bulb.
import * as vscode from "vscode";
import type { Mention } from "./bridge";
import type { Parts } from "./extension";
import { inert } from "./format";
import { Models } from "./models";
import { messageOf } from "./wording";

const LINES_AROUND_A_PROBLEM = 5;

export function registerCommands({ context, log, supervisor, panel, chat, approvals, mentions }: Parts) {
  const models = new Models(context, chat);
  const { id } = context.extension;

  const commands: Record<string, (...args: never[]) => unknown> = {
    open: () => panel.show("chat"),
    history: () => panel.show("history"),
    usage: () => panel.show("usage"),
    newChat: async () => (await chat.switchTo()) && panel.show("chat"),
    stop: () => chat.request("handrail/turn/cancel", {}),
    approve: () => approvals.decide(approvals.prompts[0]?.callId, { decision: "once" }),
    reject: () => approvals.decide(approvals.prompts[0]?.callId, { decision: "reject" }),
    addToChat: async (clicked?: unknown, all?: unknown) => panel.show("chat", await chosen(clicked, all)),
    addTerminal: async () => panel.show("chat", [await mentions.pin({ kind: "terminal", label: "" })]),
    fix,
    pickModel: () => models.pick(),
    setKey: () => models.setKey(),
    testModel: () => models.test(),
    grants: revokeGrants,
    trustSettings,
    settings: () => vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${id}`),
    walkthrough: async () => {
      // The editor loads walkthroughs on the first call, too late for that call to find ours.
      const open = () => vscode.commands.executeCommand("workbench.action.openWalkthrough", `${id}#start`);
      await open();
      await open();
    },
    restart: () => void supervisor.restart(),
    log: () => log.show(),
  };

  /** The explorer passes all selected entries. Otherwise it is the editor's selection, or its whole file. */
  async function chosen(clicked: unknown, all: unknown): Promise<Mention[]> {
    if (Array.isArray(all)) return Promise.all(all.map((uri) => mentions.entry(uri)));
    const editor = vscode.window.activeTextEditor;
    if (editor && !editor.selection.isEmpty) return [mentions.range(editor.document, editor.selection)];
    const uri = clicked instanceof vscode.Uri ? clicked : editor?.document.uri;
    return uri ? [await mentions.entry(uri)] : [];
  }

  async function fix(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return;
    const { document, selection } = editor;
    const lines = (margin: number) =>
      document.validateRange(
        new vscode.Range(Math.max(0, selection.start.line - margin), 0, selection.end.line + margin, 1e9),
      );
    const here = vscode.languages.getDiagnostics(document.uri).filter(({ range }) => range.intersection(lines(0)));
    await panel.show("chat");
    await chat.request("handrail/session/info", {}); // paths are relative to the chat's folder, known once it is open
    const code = mentions.range(document, selection.isEmpty ? lines(LINES_AROUND_A_PROBLEM) : selection);
    const attached = here.length ? [code, mentions.problems([[document.uri, here]])] : [code];
    await chat.request("handrail/turn/start", {
      text: here.length ? "Fix these problems." : "Find and fix the fault in this code.",
      attachments: await Promise.all(attached.map((mention) => mentions.attachment(mention))),
    });
  }

  async function revokeGrants(): Promise<void> {
    const { rules, sessionRules } = await chat.request("handrail/grants/list", {});
    const items = [
      ...rules.map((label) => ({ label, description: "always, in this folder" })),
      ...sessionRules.map((label) => ({ label, description: "in this chat" })),
    ];
    if (!items.length) return void vscode.window.showInformationMessage("Nothing is always allowed in this folder.");
    const picked = await vscode.window.showQuickPick(items, { title: "Ask Again For…", canPickMany: true });
    if (picked?.length) await chat.request("handrail/grants/revoke", { rules: picked.map(({ label }) => label) });
  }

  async function trustSettings(): Promise<void> {
    const { workspace } = await chat.request("handrail/session/info", {});
    await vscode.window.showTextDocument(vscode.Uri.joinPath(vscode.Uri.file(workspace), ".handrail/config.toml"));
    const question =
      "Trust this file until it changes? It may then approve calls, name an endpoint and start programs.";
    if (!(await vscode.window.showWarningMessage(question, "Trust"))) return;
    await chat.request("handrail/session/trust", {});
    await chat.sync(false);
  }

  const lightBulb: vscode.CodeActionProvider = {
    provideCodeActions: (_document, _range, { diagnostics }) => {
      const action = new vscode.CodeAction("Fix with Handrail", vscode.CodeActionKind.QuickFix);
      action.command = { command: "handrail.fix", title: action.title };
      return diagnostics.some(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning) ? [action] : [];
    },
  };

  return [
    vscode.languages.registerCodeActionsProvider({ scheme: "file" }, lightBulb, {
      providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
    }),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`handrail.${name}`, async (...args) => {
        try {
          await run(...(args as never[]));
        } catch (error) {
          void vscode.window.showErrorMessage(inert(messageOf(error)));
        }
      }),
    ),
  ];
}
