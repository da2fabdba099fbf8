// What each click in the webview does.
import { resolve } from "node:path";
import * as vscode from "vscode";
import { COMMANDS, type Draft } from "./bridge";
import type { Chat } from "./chat";
import type { Parts } from "./extension";
import { dollars, spent } from "./format";
import type { ActionHandlers } from "./panel";
import type { Server } from "./server";
import { saveSettings } from "./settings";
import { causeOf } from "./wording";

export function createActions({ context, supervisor, chat, approvals, diffs, mentions }: Parts): ActionHandlers {
  const workspace = () => chat.state.info?.workspace ?? "";
  const message = async ({ text, images, mentions: mentioned }: Draft) => ({
    text,
    images,
    attachments: await Promise.all(mentioned.map((mention) => mentions.attachment(mention))),
  });

  return {
    ready: () => (supervisor.wanted ? chat.sync(true) : void supervisor.restart()),
    command: (name) => {
      const [command, ...args] = COMMANDS[name];
      void vscode.commands.executeCommand(command, ...args);
    },
    getPython: () => void supervisor.restart(true),

    send: async (draft, steer) => {
      if (await chat.catchUp()) throw new Error("Plan mode was turned off elsewhere, so the message was not sent.");
      return chat.request(steer ? "handrail/turn/steer" : "handrail/turn/start", await message(draft));
    },
    resend: async (to, draft, files) => {
      await chat.request("handrail/turn/cancel", {});
      await chat.request("handrail/session/rewind", { to, files });
      await chat.request("handrail/turn/start", await message(draft));
    },
    withdraw: (text) => chat.request("handrail/turn/withdraw", { text }),
    decide: (callId, approval) => approvals.decide(callId, approval),
    compact: () => chat.compact(),
    earlier: (before) => chat.earlier(before),
    usage: () => chat.request("handrail/session/usage", {}),

    toggle: async (name, on) => {
      // "all" from another source covers the three, and only explicit values of each replace it.
      const all = chat.state.info?.approve === "all" && name !== "sandbox";
      const covered = all ? { "autoApprove.reads": true, "autoApprove.edits": true, "autoApprove.commands": true } : {};
      const edits = name === "edits" && chat.state.info?.approve === "auto" ? { "autoApprove.sandbox": false } : {};
      await saveSettings({ ...covered, ...edits, [`autoApprove.${name}`]: on });
    },
    setPlan: (plan) => chat.override({ plan }),
    raiseBudget: () => raiseBudget(chat),

    mentions: (query) => mentions.offer(query),
    pin: (mention) => mentions.pin(mention),
    pickFolder: async () => {
      const folder = await vscode.window.showWorkspaceFolderPick({ placeHolder: "Start a new chat in…" });
      if (folder) await chat.switchTo(undefined, folder.uri);
    },
    copy: (text) => vscode.env.clipboard.writeText(text),
    openServer: (port) => vscode.env.openExternal(vscode.Uri.parse(`http://127.0.0.1:${Number(port)}`)),
    openPath: (path, line) => openPath(workspace(), path, line),
    openHelp: (reason) => {
      const page = vscode.Uri.joinPath(context.extensionUri, "docs/troubleshooting.md").with({ fragment: reason });
      return vscode.commands.executeCommand("markdown.showPreview", page);
    },

    openProposal: (callId) => approvals.showDiff(callId),
    openChange: async (turn, path) => {
      const versions = await chat.request("handrail/files/versions", { turn, path });
      await diffs.show("handrail-change", `${chat.state.sessionId}-${turn}`, {
        path: resolve(workspace(), path),
        ...versions,
      });
    },
    undo: (turn, paths) => chat.request("handrail/files/undo", { turn, paths }),
    redo: () => chat.request("handrail/files/redo", {}),

    sessions: async (search) => (await chat.request("handrail/session/list", { search })).sessions,
    resume: async (sessionId) => resume(await supervisor.running(), chat, sessionId),
    rename: async (sessionId, title) =>
      (await supervisor.running()).request("handrail/session/rename", { sessionId, title }),
    export: async (sessionId) => {
      const { markdown } = await (await supervisor.running()).request("handrail/session/export", { sessionId });
      await vscode.window.showTextDocument(
        await vscode.workspace.openTextDocument({ language: "markdown", content: markdown }),
      );
    },
    delete: async (sessionId, title) => {
      const detail = "Its messages and undo data are deleted for good. Your files stay as they are.";
      if (!(await vscode.window.showWarningMessage(`Delete “${title}”?`, { modal: true, detail }, "Delete"))) return;
      if (sessionId === chat.state.sessionId && !(await chat.switchTo())) return;
      await (await supervisor.running()).request("handrail/session/delete", { sessionId });
    },
  };
}

/** Models often give a file's name alone, so one that is not at the root is searched for. */
async function openPath(root: string, path: string, line?: number): Promise<void> {
  let uri: vscode.Uri | undefined = vscode.Uri.file(resolve(root, path));
  const found = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  if (found && found.type & vscode.FileType.Directory) return vscode.commands.executeCommand("revealInExplorer", uri);
  if (!found) [uri] = await vscode.workspace.findFiles(new vscode.RelativePattern(root, `**/${path}`), undefined, 1);
  if (!uri) throw new Error(`There is no file ${path} in ${root}.`);
  const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection });
}

/** Opens a stored chat. If it belongs to another folder, or its folder is gone, it offers the way on. */
async function resume(server: Server, chat: Chat, sessionId: string): Promise<boolean> {
  try {
    return await chat.switchTo(sessionId);
  } catch (error) {
    const cause = causeOf(error);
    const folder = String(cause?.data.folder);
    const here = chat.state.info?.workspace;
    if (cause?.kind === "wrong_folder") {
      const question = `This chat belongs to ${folder}, and goes on only there.`;
      if (await vscode.window.showWarningMessage(question, { modal: true }, "Open That Folder"))
        await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(folder), { forceNewWindow: true });
      return false;
    }
    if (cause?.kind !== "missing_folder" || !here) throw error;
    const question = `This chat belongs to ${folder}, which no longer exists. Is ${here} the same project?`;
    if (!(await vscode.window.showWarningMessage(question, { modal: true }, "Move the Chat Here"))) return false;
    await server.request("handrail/session/move", { sessionId, folder: vscode.Uri.file(here).toString() });
    return chat.switchTo(sessionId);
  }
}

async function raiseBudget(chat: Chat): Promise<boolean> {
  const { info, meter } = chat.state;
  const cost = meter.total?.costUsd ?? 0;
  const budgets = [
    { name: "budget_usd", unit: "dollars", limit: info?.budget.usd, used: cost, shown: dollars(cost) },
    { name: "budget_tokens", unit: "tokens", limit: info?.budget.tokens, used: spent(meter.total) },
  ];
  const raised: Record<string, number> = {};
  const parse = (text: string) => Number(text.replace(/[$_\s]|,(?=\d{3}\b)/g, ""));
  for (const { name, unit, limit, used, shown } of budgets) {
    if (limit == null) continue;
    const text = await vscode.window.showInputBox({
      title: `Raise this chat's budget, in ${unit}`,
      prompt: `It has used ${shown ?? used} of ${limit}.`,
      value: String(2 * Math.max(limit, used)),
      validateInput: (text) => (parse(text) > used ? undefined : `Give a number above ${used}.`),
    });
    if (text === undefined) return false;
    raised[name] = parse(text);
  }
  await chat.override(raised);
  return true;
}
