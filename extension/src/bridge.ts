// What the extension and its webview say to each other.
import type { Protocol, SessionInfo, SessionSummary, Usage, UsageReport } from "./protocol";

export type ServerMethods = Protocol["ServerMethods"];
export type ClientMethods = Protocol["ClientMethods"];
export type ChatEvent = ClientMethods["handrail/event"]["params"]["event"];
export type EventOf<Type extends ChatEvent["type"]> = Extract<ChatEvent, { type: Type }>;
export type ApprovalRequest = ClientMethods["handrail/approve"]["params"];
export type Approval = ClientMethods["handrail/approve"]["result"];
export type Image = EventOf<"user_message">["images"][number];
export type Prompt = Omit<ApprovalRequest, "edit"> & { isEdit: boolean };
export type View = "chat" | "history" | "usage";
export type Toggle = "reads" | "edits" | "commands" | "sandbox";

export type Phase =
  | { kind: "ready" | "untrusted" | "noFolder" }
  | { kind: "starting"; message: string }
  | { kind: "failed"; message: string; detail?: string; needsPython?: boolean; serverRuns?: boolean };

export interface Meter {
  total?: Usage;
  context?: { tokens: number; window: number };
  rounds?: { done: number; most: number };
}

export interface PanelState {
  phase: Phase;
  sessionId?: string;
  info?: SessionInfo;
  busy: boolean;
  /** Whether the chat's folder is not simply the window's one folder, and so worth showing. */
  showFolder: boolean;
  meter: Meter;
  prompts: Prompt[];
  queue: { steering: string[]; followUps: string[] };
}

/** Something to attach. One without `text` is read from `uri` when the message is sent. */
export interface Mention {
  kind: "file" | "folder" | "selection" | "problems" | "terminal";
  label: string;
  uri?: string;
  text?: string;
}

export interface Draft {
  text: string;
  mentions: Mention[];
  images: Image[];
}

export interface Page {
  events: ChatEvent[];
  more: boolean;
}

/** The buttons that do no more than run one of the editor's commands. */
export const COMMANDS = {
  pickModel: ["handrail.pickModel"],
  setKey: ["handrail.setKey"],
  restart: ["handrail.restart"],
  log: ["handrail.log"],
  stop: ["handrail.stop"],
  usage: ["handrail.usage"],
  walkthrough: ["handrail.walkthrough"],
  rules: ["workbench.action.openSettings", "handrail.autoApprove"],
  trust: ["workbench.trust.manage"],
  trustSettings: ["handrail.trustSettings"],
  openFolder: ["workbench.action.files.openFolder"],
} as const;

/** All that the webview may ask for. */
export interface Actions {
  ready(): void;
  command(name: keyof typeof COMMANDS): void;
  getPython(): void;
  send(draft: Draft, steer: boolean): void;
  resend(to: number, draft: Draft, restoreFiles: boolean): void;
  withdraw(text: string): void;
  decide(callId: string, approval: Approval): void;
  openServer(port: number): void;
  toggle(name: Toggle, on: boolean): void;
  setPlan(on: boolean): void;
  raiseBudget(): boolean;
  compact(): void;
  earlier(before: number): Page;
  usage(): UsageReport;
  mentions(query: string): Mention[];
  pin(mention: Mention): Mention;
  pickFolder(): void;
  openPath(path: string, line?: number): void;
  openHelp(reason: string): void;
  openProposal(callId: string): void;
  openChange(turn: number, path: string): void;
  undo(turn: number, paths?: string[]): void;
  redo(): void;
  copy(text: string): void;
  sessions(search: string): SessionSummary[];
  resume(sessionId: string): void;
  rename(sessionId: string, title: string): void;
  export(sessionId: string): void;
  delete(sessionId: string, title: string): void;
}

export interface Call {
  id: number;
  action: keyof Actions;
  args: unknown[];
}

export type ToPanel =
  | { type: "update"; events: ChatEvent[]; state?: PanelState }
  | ({ type: "reset" } & Page)
  | { type: "show"; view: View; mentions?: Mention[] }
  | { type: "reply"; id: number; result?: unknown; error?: string };
