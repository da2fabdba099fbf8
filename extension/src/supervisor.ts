// Starts the server when it is first needed, restarts it after a crash, and says why it is not running.
import * as vscode from "vscode";
import type { Phase } from "./bridge";
import { type Environment, NoPythonError } from "./environment";
import { type Handlers, Server } from "./server";
import { setting } from "./settings";
import { messageOf } from "./wording";

const SILENT_MS = 8000;
const MOST_RESTARTS = 3;
const RESTART_WINDOW_MS = 180_000;

export class Supervisor {
  phase: Phase = { kind: "starting", message: "Starting…" };
  private server?: Server;
  private launches = 0;
  private crashes: number[] = [];
  private readonly changed = new vscode.EventEmitter<Phase>();
  readonly onPhase = this.changed.event;

  constructor(
    private readonly environment: Environment,
    private readonly handlers: Handlers,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  get wanted(): boolean {
    return this.launches > 0;
  }

  /** The server once it answers. Rejects with the cause if it cannot run. */
  async running(): Promise<Server> {
    if (!this.wanted) void this.restart();
    while (this.phase.kind === "starting") {
      await new Promise((resolve) => {
        const listener = this.onPhase(() => resolve(listener.dispose()));
      });
    }
    if (this.phase.kind === "ready" && this.server) return this.server;
    throw new Error(this.phase.kind === "failed" ? this.phase.message : "Open a folder that you trust first.");
  }

  restart(mayDownload = false): Promise<void> {
    this.crashes = [];
    return this.launch(mayDownload);
  }

  async stop(): Promise<void> {
    const server = this.server;
    this.server = undefined;
    await server?.stop();
  }

  private async launch(mayDownload: boolean): Promise<void> {
    const launch = ++this.launches;
    const enter = (phase: Phase) => {
      if (launch !== this.launches) return;
      if (phase.kind === "failed") this.log.error(phase.message, phase.detail ?? "");
      this.phase = phase;
      this.changed.fire(phase);
    };
    enter({ kind: "starting", message: "Starting…" });
    await this.stop();
    if (!vscode.workspace.isTrusted) return enter({ kind: "untrusted" });
    if (!vscode.workspace.workspaceFolders?.length) return enter({ kind: "noFolder" });
    try {
      let command = setting<string[]>("serverCommand", []);
      if (!command.length) {
        const python = await this.environment.python((message) => enter({ kind: "starting", message }), mayDownload);
        command = [python, "-I", "-m", "handrail", "serve"];
      }
      if (launch === this.launches) await this.watch(new Server(command, this.handlers, this.log), enter);
    } catch (error) {
      if (error instanceof NoPythonError) return enter({ kind: "failed", message: error.message, needsPython: true });
      const detail = messageOf(error);
      enter({
        kind: "failed",
        message: "The server could not be set up.",
        detail,
        needsPython: /ensurepip|-m venv/.test(detail),
      });
    }
  }

  private async watch(server: Server, enter: (phase: Phase) => void): Promise<void> {
    this.server = server;
    let answered = false;
    // A slow server is reported, but not given up on.
    const message = `The server has not answered for ${SILENT_MS / 1000} seconds.`;
    const silence = setTimeout(() => enter({ kind: "failed", message, detail: server.stderr }), SILENT_MS);
    server.initialized.then(
      () => {
        answered = true;
        clearTimeout(silence);
        enter({ kind: "ready" });
      },
      (error) => this.log.warn(messageOf(error)),
    );
    const how = await server.ended;
    clearTimeout(silence);
    if (this.server !== server) return;
    this.crashes = [...this.crashes.filter((time) => Date.now() - time < RESTART_WINDOW_MS), Date.now()];
    if (answered && this.crashes.length <= MOST_RESTARTS) {
      this.log.warn(`${how} Restarting it.`);
      return this.launch(false);
    }
    const gaveUp = answered ? ` It was restarted ${MOST_RESTARTS} times.` : "";
    enter({ kind: "failed", message: how + gaveUp, detail: server.stderr });
  }
}
