// The open chat: keeps the server's session, the webview and the status bar in step.
import { basename } from "node:path";
import * as vscode from "vscode";
import { LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import { Activity } from "./activity";
import type { Approvals } from "./approvals";
import type { ChatEvent, Page, PanelState, ServerMethods } from "./bridge";
import type { Panel } from "./panel";
import type { SessionInfo } from "./protocol";
import type { Server } from "./server";
import { serverSettings, storedKeys } from "./settings";
import type { Supervisor } from "./supervisor";
import { explain, messageOf } from "./wording";

const PAGE_EVENTS = 300;
const BATCH_MS = 30;
const REMEMBERED = "chat.v1";

type Params<Method extends keyof ServerMethods> = ServerMethods[Method]["params"];

/** The chat to open after a reload. */
interface Remembered {
  sessionId: string;
  /** An earlier release kept the chat's own settings here. They are handed to the server once. */
  settings?: Record<string, unknown>;
}

export class Chat {
  private current?: Remembered;
  private info?: SessionInfo;
  private problem?: string;
  private activity = new Activity();
  private batch: ChatEvent[] = [];
  private lastSeq = 0;
  private stateIsNew = false;
  private timer?: NodeJS.Timeout;
  private changes: Promise<unknown> = Promise.resolve();
  private readonly changed = new vscode.EventEmitter<PanelState>();
  readonly onState = this.changed.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly supervisor: Supervisor,
    private readonly panel: Panel,
    private readonly approvals: Approvals,
  ) {
    this.current = context.workspaceState.get(REMEMBERED);
    approvals.onChange(() => this.publish());
    supervisor.onPhase(({ kind }) => {
      this.activity = new Activity();
      this.info = this.problem = undefined;
      approvals.rejectAll();
      if (kind === "ready") void this.sync(true);
      this.publish();
    });
  }

  get state(): PanelState {
    const { busy, meter, queue } = this.activity;
    const { phase } = this.supervisor;
    const folders = vscode.workspace.workspaceFolders ?? [];
    return {
      phase:
        phase.kind === "ready" && this.problem ? { kind: "failed", message: this.problem, serverRuns: true } : phase,
      sessionId: this.current?.sessionId,
      info: this.info,
      showFolder: folders.length > 1 || basename(folders[0]?.uri.fsPath ?? "") !== basename(this.info?.workspace ?? ""),
      prompts: this.approvals.prompts,
      ...{ busy, meter, queue },
    };
  }

  /** A request about this chat, once all changes of settings have reached the server. */
  async request<Method extends keyof ServerMethods>(method: Method, params: Omit<Params<Method>, "sessionId">) {
    const server = await this.supervisor.running();
    await this.changes;
    if (this.problem && method.startsWith("handrail/turn/st")) throw new Error(this.problem);
    return server.request(method, { sessionId: this.current?.sessionId, ...params } as Params<Method>);
  }

  onEvent(event: ChatEvent): void {
    if (event.sessionId !== this.current?.sessionId) return;
    this.lastSeq = Math.max(this.lastSeq, event.seq);
    this.batch.push(event);
    this.publish(this.activity.apply(event));
    if (event.type !== "turn_ended") return;
    void this.sync(false); // the turn may have added a prompt file
    if (event.reason !== "cancelled")
      void this.panel.notify(explain(event).slice(0, 200) || "Handrail has finished.", "Show");
    if (event.reason === "completed") void vscode.commands.executeCommand("setContext", "handrail.answered", true);
  }

  /** Sends the settings and reads back those in force. With `redraw`, the webview gets the chat's end anew. */
  async sync(redraw: boolean): Promise<void> {
    this.publish();
    if (this.supervisor.phase.kind !== "ready") return;
    try {
      await this.inOrder(async (server) => {
        await server.request("handrail/configure", {
          settings: serverSettings(),
          keys: await storedKeys(this.context.secrets),
        });
        if (redraw || !this.info) await this.reopen(server);
        else if (this.current) this.info = await server.request("handrail/session/info", this.current);
      });
      this.problem = undefined;
    } catch (error) {
      this.problem = messageOf(error);
    }
    this.publish();
  }

  /** Shows what another front end has done in this chat. Returns whether that ended the plan mode that was shown. */
  async catchUp(): Promise<boolean> {
    if (!this.info || this.activity.busy) return false;
    const planned = this.info.plan;
    const [last] = (await this.request("handrail/session/load", { limit: 1 })).events;
    if (last && last.seq > this.lastSeq) await this.sync(true);
    return planned && !this.info?.plan;
  }

  /** Opens a stored session, or else a new one in `folder`. Returns false if the user keeps the running turn. */
  async switchTo(sessionId?: string, folder?: vscode.Uri): Promise<boolean> {
    if (sessionId && sessionId === this.current?.sessionId) return true;
    const question = "Handrail is still working. Stop it and leave this chat?";
    if (this.activity.busy && !(await vscode.window.showWarningMessage(question, { modal: true }, "Stop")))
      return false;
    await this.inOrder(async (server) => {
      const left = this.current;
      await this.enter(server, sessionId ? { sessionId } : await create(server, folder));
      if (left) await server.request("handrail/session/close", left);
    });
    await this.sync(false);
    return true;
  }

  /** Changes settings for this chat alone. */
  async override(settings: Record<string, unknown>): Promise<void> {
    await this.inOrder(async (server) => {
      if (!this.current) return;
      await server.request("handrail/session/configure", { sessionId: this.current.sessionId, settings, merge: true });
    });
    await this.sync(false);
  }

  /** Shown as work, and so with Stop, as it may wait for a model. */
  async compact(): Promise<void> {
    const { activity } = this;
    if (activity.busy) throw new Error("Handrail is still working. Stop it, or wait, and then compact.");
    activity.busy = true;
    this.publish();
    try {
      await this.request("handrail/session/compact", {});
    } catch (error) {
      if (!(error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled)) throw error;
    } finally {
      activity.busy = false;
      this.publish();
    }
  }

  async earlier(before: number): Promise<Page> {
    return paged((await this.request("handrail/session/load", { limit: PAGE_EVENTS, before })).events);
  }

  private async reopen(server: Server): Promise<void> {
    if (!this.current) return this.enter(server, await create(server));
    try {
      await this.enter(server, this.current);
    } catch (error) {
      // If a new session opens, the fault lay in the stored one, which must not block the panel.
      await this.enter(server, await create(server));
      const message = messageOf(error);
      this.batch.push({ type: "notice", level: "warning", message, cause: null, sessionId: "", seq: 0 });
    }
  }

  private async enter(server: Server, { sessionId, settings }: Remembered): Promise<void> {
    const chat = { sessionId };
    if (settings) await server.request("handrail/session/configure", { sessionId, settings, merge: true });
    const info = await server.request("handrail/session/info", chat);
    const { events } = await server.request("handrail/session/load", { sessionId, limit: PAGE_EVENTS });
    if (sessionId !== this.current?.sessionId) this.activity = new Activity();
    if (!this.activity.busy) {
      for (const event of events) this.activity.apply(event);
      this.activity.busy = false; // a turn that is still open belongs to another process
    }
    this.activity.queue = { steering: info.steering, followUps: info.followUps };
    this.info = info;
    this.lastSeq = events.at(-1)?.seq ?? 0;
    this.batch = [];
    this.panel.post({ type: "reset", ...paged([...events, ...this.activity.streamed]) });
    await this.remember(chat);
  }

  private remember(chat: Remembered): Thenable<void> {
    this.current = chat;
    return this.context.workspaceState.update(REMEMBERED, chat);
  }

  private inOrder(change: (server: Server) => Promise<void>): Promise<void> {
    const done = this.changes.then(async () => change(await this.supervisor.running()));
    this.changes = done.catch(() => {});
    return done;
  }

  /** Batched, so that a fast stream costs one message a frame, and each holds only what is new. */
  private publish(stateIsNew = true): void {
    this.stateIsNew ||= stateIsNew;
    this.timer ??= setTimeout(() => {
      const state = this.stateIsNew ? this.state : undefined;
      this.timer = undefined;
      this.stateIsNew = false;
      this.panel.post({ type: "update", events: this.batch.splice(0), state });
      if (state) this.changed.fire(state);
    }, BATCH_MS);
  }
}

const paged = (events: ChatEvent[]): Page => ({ events, more: (events[0]?.seq ?? 0) > 1 });

/** In a window with several folders, a new chat works in that of the file being edited. */
async function create(server: Server, folder?: vscode.Uri): Promise<Remembered> {
  const edited = vscode.window.activeTextEditor?.document.uri;
  const fitting = (edited && vscode.workspace.getWorkspaceFolder(edited)) ?? vscode.workspace.workspaceFolders?.[0];
  const { sessionId } = await server.request("handrail/session/new", { folder: (folder ?? fitting?.uri)?.toString() });
  return { sessionId };
}
