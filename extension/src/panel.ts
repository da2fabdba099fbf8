// The webview's frame: its page, and the messages to and from it.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Actions, Call, Mention, ToPanel, View } from "./bridge";
import { inert } from "./format";
import { messageOf } from "./wording";

export type ActionHandlers = {
  [Name in keyof Actions]: (
    ...args: Parameters<Actions[Name]>
  ) => ReturnType<Actions[Name]> extends void ? unknown : PromiseLike<ReturnType<Actions[Name]>>;
};

export class Panel {
  private view?: vscode.WebviewView;
  private listening = false;
  private undelivered: ToPanel[] = [];
  private badge = 0;
  private readonly becameVisible = new vscode.EventEmitter<void>();
  readonly onVisible = this.becameVisible.event;

  constructor(private readonly extension: vscode.Uri) {}

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  register(actions: ActionHandlers): vscode.Disposable {
    const provider = { resolveWebviewView: (view: vscode.WebviewView) => this.resolve(view, actions) };
    return vscode.window.registerWebviewViewProvider("handrail.chat", provider, {
      webviewOptions: { retainContextWhenHidden: true },
    });
  }

  post(message: ToPanel): void {
    if (this.listening) void this.view?.webview.postMessage(message);
    else if (message.type === "show") this.undelivered.push(message);
  }

  async show(view: View, mentions?: Mention[]): Promise<void> {
    await vscode.commands.executeCommand("handrail.chat.focus");
    this.post({ type: "show", view, mentions });
  }

  /** Tells the user only if the panel is closed. */
  async notify(message: string, button: string): Promise<void> {
    if (!this.visible && (await vscode.window.showInformationMessage(inert(message), button))) await this.show("chat");
  }

  setBadge(value: number): void {
    this.badge = value;
    if (this.view) this.view.badge = { value, tooltip: value ? "Waiting for your approval" : "" };
  }

  private resolve(view: vscode.WebviewView, actions: ActionHandlers): void {
    const out = vscode.Uri.joinPath(this.extension, "out");
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [out] };
    view.webview.html = page(view.webview, out);
    view.webview.onDidReceiveMessage((call: Call) => this.answer(call, actions));
    view.onDidChangeVisibility(() => view.visible && this.becameVisible.fire());
    view.onDidDispose(() => {
      this.view = undefined;
      this.listening = false;
    });
    this.setBadge(this.badge);
  }

  private async answer({ id, action, args }: Call, actions: ActionHandlers): Promise<void> {
    this.listening = true;
    for (const message of this.undelivered.splice(0)) this.post(message);
    try {
      this.post({ type: "reply", id, result: await (actions[action] as (...args: unknown[]) => unknown)(...args) });
    } catch (error) {
      this.post({ type: "reply", id, error: messageOf(error) });
    }
  }
}

function page(webview: vscode.Webview, out: vscode.Uri): string {
  const nonce = randomUUID();
  const url = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(out, name));
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<title>Handrail</title>
<link rel="stylesheet" href="${url("webview.css")}">
</head>
<body><script nonce="${nonce}" src="${url("webview.js")}"></script></body>
</html>`;
}
