// Generated from server/handrail/frontends/lsp/protocol.py by `npm run generate`. Do not edit.

export interface Protocol {
  ServerMethods: {
    "handrail/configure": {
      params: ConfigureParams;
      result: Empty;
    };
    "handrail/model/providers": {
      params: Empty;
      result: Providers;
    };
    "handrail/model/test": {
      params: SessionRef;
      result: Probe;
    };
    "handrail/session/new": {
      params: NewParams;
      result: SessionRef;
    };
    "handrail/session/load": {
      params: LoadParams;
      result: Events;
    };
    "handrail/session/close": {
      params: SessionRef;
      result: Empty;
    };
    "handrail/session/list": {
      params: ListParams;
      result: SessionList;
    };
    "handrail/session/rename": {
      params: RenameParams;
      result: Empty;
    };
    "handrail/session/move": {
      params: MoveParams;
      result: Empty;
    };
    "handrail/session/export": {
      params: SessionRef;
      result: Exported;
    };
    "handrail/session/delete": {
      params: SessionRef;
      result: Empty;
    };
    "handrail/session/configure": {
      params: SessionSettings;
      result: Empty;
    };
    "handrail/session/trust": {
      params: SessionRef;
      result: Empty;
    };
    "handrail/session/info": {
      params: SessionRef;
      result: SessionInfo;
    };
    "handrail/session/usage": {
      params: SessionRef;
      result: UsageReport;
    };
    "handrail/session/compact": {
      params: SessionRef;
      result: Empty;
    };
    "handrail/session/rewind": {
      params: RewindParams;
      result: Empty;
    };
    "handrail/files/undo": {
      params: UndoParams;
      result: Undone;
    };
    "handrail/files/redo": {
      params: SessionRef;
      result: Undone;
    };
    "handrail/files/versions": {
      params: VersionsParams;
      result: Versions;
    };
    "handrail/grants/list": {
      params: SessionRef;
      result: Grants;
    };
    "handrail/grants/revoke": {
      params: RevokeParams;
      result: Empty;
    };
    "handrail/turn/start": {
      params: MessageParams;
      result: Empty;
    };
    "handrail/turn/steer": {
      params: MessageParams;
      result: Empty;
    };
    "handrail/turn/withdraw": {
      params: WithdrawParams;
      result: Empty;
    };
    "handrail/turn/cancel": {
      params: SessionRef;
      result: Empty;
    };
  };
  ClientMethods: {
    "handrail/event": {
      params: EventParams;
    };
    "handrail/approve": {
      params: ApprovalRequest;
      result: Approval;
    };
    "handrail/diagnostics": {
      params: DiagnosticsParams;
      result: Problems;
    };
  };
}
/**
 * Replaces what was given before. `settings` has the names of `config.toml`; `keys` those of variables.
 */
export interface ConfigureParams {
  settings?: {
    [k: string]: unknown;
  };
  keys?: {
    [k: string]: string;
  };
}
export interface Empty {}
export interface Providers {
  providers: Provider[];
}
/**
 * A provider with a preset. `example` is a model to offer; one without it is a server that the user runs.
 */
export interface Provider {
  name: string;
  label: string;
  keyVariable: string;
  example: string;
}
export interface SessionRef {
  sessionId: string;
}
/**
 * The result of testing a model. `message` says what happened, and if the model did not answer, what to do.
 */
export interface Probe {
  ok: boolean;
  message: string;
  model: string | null;
  address: string | null;
  api: string | null;
  contextWindow: number | null;
  small: boolean;
  warnings: string[];
  offers: string[];
  cause: Cause | null;
  warningCauses: Cause[];
}
/**
 * Why something failed, stopped, was refused or is reported.
 *
 * `text` says what happened and names no flag or button. A front end adds the way on from `kind` and `data`.
 */
export interface Cause {
  kind: string;
  text: string;
  data: {
    [k: string]: unknown;
  };
}
/**
 * Starts a session in `folder`, a file URI; by default in the `rootUri`.
 */
export interface NewParams {
  folder?: string | null;
}
/**
 * Asks for a session's events: with `limit`, only the last ones, or the last whose `seq` is below `before`.
 */
export interface LoadParams {
  sessionId: string;
  limit?: number | null;
  before?: number | null;
}
export interface Events {
  events: (
    | TurnStarted
    | UserMessage
    | MessageQueued
    | MessagesWithdrawn
    | SettingsChanged
    | GrantsChanged
    | QueueChanged
    | RequestStarted
    | TextDelta
    | ReasoningDelta
    | UsageEstimated
    | RequestEnded
    | AssistantMessage
    | ApprovalRequested
    | ApprovalResolved
    | ToolStarted
    | ToolOutput
    | ToolResult
    | GuardActed
    | CheckRan
    | ModelSwitched
    | WindowLearned
    | Notice
    | Note
    | InstructionsLoaded
    | MemoryWritten
    | Compacted
    | FilesChanged
    | Undone
    | Rewound
    | TurnEnded
  )[];
}
/**
 * A turn began, under this budget.
 */
export interface TurnStarted {
  type: "turn_started";
  sessionId: string;
  seq: number;
  budget: Budget | null;
}
export interface Budget {
  tokens: number | null;
  usd: number | null;
}
/**
 * A message reached the conversation. A `steering` one joined work that was under way.
 *
 * `queue_id` is set if it waited in the queue first.
 */
export interface UserMessage {
  type: "user_message";
  sessionId: string;
  seq: number;
  text: string;
  attachments: Attachment[];
  images: Image[];
  steering: boolean;
  queueId: string | null;
}
/**
 * Material that goes with a message: a file, a selection, problems, a terminal's output.
 */
export interface Attachment {
  label: string;
  text: string;
}
/**
 * A picture, with its `data` in base64.
 */
export interface Image {
  mediaType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  data: string;
}
/**
 * A message began to wait. It leaves the queue with the `user_message` that has its `queue_id`.
 */
export interface MessageQueued {
  type: "message_queued";
  sessionId: string;
  seq: number;
  queued: UserMessage;
}
/**
 * The user took waiting messages back.
 */
export interface MessagesWithdrawn {
  type: "messages_withdrawn";
  sessionId: string;
  seq: number;
  queueIds: string[];
}
/**
 * The session's own settings changed. These are all of them now.
 */
export interface SettingsChanged {
  type: "settings_changed";
  sessionId: string;
  seq: number;
  settings: {
    [k: string]: unknown;
  };
}
/**
 * What is allowed for this session changed. These are all of its grants now, each a `kind` and a `value`.
 */
export interface GrantsChanged {
  type: "grants_changed";
  sessionId: string;
  seq: number;
  grants: {
    [k: string]: string;
  }[];
}
/**
 * The messages that still wait.
 */
export interface QueueChanged {
  type: "queue_changed";
  sessionId: string;
  seq: number;
  steering: string[];
  followUps: string[];
}
/**
 * A request is on its way. Deltas that no `assistant_message` followed are void.
 */
export interface RequestStarted {
  type: "request_started";
  sessionId: string;
  seq: number;
  model: string;
  purpose: "reply" | "observation" | "reflection";
  round: number;
  maxRounds: number;
  contextTokens: number;
  contextWindow: number;
  budget: Budget;
}
/**
 * A piece of the answer.
 */
export interface TextDelta {
  type: "text_delta";
  sessionId: string;
  seq: number;
  text: string;
}
/**
 * A piece of the model's reasoning.
 */
export interface ReasoningDelta {
  type: "reasoning_delta";
  sessionId: string;
  seq: number;
  text: string;
}
/**
 * The session's total while a reply streams.
 */
export interface UsageEstimated {
  type: "usage_estimated";
  sessionId: string;
  seq: number;
  total: Usage;
}
/**
 * Tokens and cost. `input_tokens` includes the cached ones, and `cost_usd` is None where no price is known.
 */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  costUsd: number | null;
  estimated: boolean;
}
/**
 * What one request cost, and the session so far. `counted_tokens` is Handrail's own count of its input.
 */
export interface RequestEnded {
  type: "request_ended";
  sessionId: string;
  seq: number;
  model: string;
  purpose: "reply" | "observation" | "reflection";
  usage: Usage;
  total: Usage;
  countedTokens: number;
  contextWindow: number;
}
/**
 * A whole reply. `replay` is opaque data that its provider wants back.
 */
export interface AssistantMessage {
  type: "assistant_message";
  sessionId: string;
  seq: number;
  text: string;
  reasoning: string;
  calls: ToolCall[];
  finish: "complete" | "length" | "refusal" | "repetition" | "interrupted";
  model: string;
  replay: {
    [k: string]: unknown;
  } | null;
}
/**
 * A call as the model wrote it: `arguments` need not be valid JSON. One that is `cut` short never runs.
 */
export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
  cut: boolean;
}
/**
 * A call waits for the user.
 */
export interface ApprovalRequested {
  type: "approval_requested";
  sessionId: string;
  seq: number;
  callId: string;
  tool: string;
  summary: string;
}
/**
 * The prompt is over. `decision` is null if it was cancelled.
 */
export interface ApprovalResolved {
  type: "approval_resolved";
  sessionId: string;
  seq: number;
  callId: string;
  decision: ("once" | "session" | "always" | "reject") | null;
}
/**
 * A call was allowed and runs.
 */
export interface ToolStarted {
  type: "tool_started";
  sessionId: string;
  seq: number;
  callId: string;
  tool: string;
  summary: string;
}
/**
 * A piece of a running command's output.
 */
export interface ToolOutput {
  type: "tool_output";
  sessionId: string;
  seq: number;
  callId: string;
  text: string;
}
/**
 * The one result of a call. The model reads `output`.
 *
 * `changed` maps each changed path to a content hash. `cause` says why the call was not allowed to run.
 */
export interface ToolResult {
  type: "tool_result";
  sessionId: string;
  seq: number;
  callId: string;
  tool: string;
  status: "ok" | "error" | "rejected" | "cancelled" | "interrupted";
  output: string;
  summary: string;
  exitCode: number | null;
  timedOut: boolean;
  diff: string | null;
  changed: {
    [k: string]: string;
  };
  cause: Cause | null;
}
/**
 * A guard rail stepped in. `message` says what it saw; the model reads it too, unless it is a stop.
 */
export interface GuardActed {
  type: "guard_acted";
  sessionId: string;
  seq: number;
  guard: string;
  action: "nudge" | "switch_model" | "raise_temperature" | "stop";
  message: string;
}
/**
 * The `until` command ran after an answer. If it failed, a `guard_acted` with its output follows.
 */
export interface CheckRan {
  type: "check_ran";
  sessionId: string;
  seq: number;
  check: Check;
}
/**
 * One run of the `until` command.
 */
export interface Check {
  command: string;
  passed: boolean;
}
/**
 * A fallback model answers for the rest of the turn.
 */
export interface ModelSwitched {
  type: "model_switched";
  sessionId: string;
  seq: number;
  previous: string;
  model: string;
  message: string;
}
/**
 * An overflow error showed that a model's window is smaller than `assumed`.
 */
export interface WindowLearned {
  type: "window_learned";
  sessionId: string;
  seq: number;
  model: string;
  tokens: number;
  assumed: number;
}
/**
 * Information for the user alone.
 */
export interface Notice {
  type: "notice";
  sessionId: string;
  seq: number;
  level: "info" | "warning";
  message: string;
  cause: Cause | null;
}
/**
 * Something that Handrail told the model, such as that plan mode is on.
 */
export interface Note {
  type: "note";
  sessionId: string;
  seq: number;
  topic: "plan_on" | "plan_off" | "goal";
  text: string;
}
/**
 * A subfolder's instructions. They survive compaction.
 */
export interface InstructionsLoaded {
  type: "instructions_loaded";
  sessionId: string;
  seq: number;
  path: string;
  text: string;
}
/**
 * An observation adds to the memory; a reflection replaces all of it.
 */
export interface MemoryWritten {
  type: "memory_written";
  sessionId: string;
  seq: number;
  kind: "observation" | "reflection";
  text: string;
}
/**
 * Messages before `drop_before` left the context, and results before `mask_before` lost their text.
 *
 * Earlier briefs and plans stay in spite of `drop_before`, unless they lie before `unpin_before`.
 */
export interface Compacted {
  type: "compacted";
  sessionId: string;
  seq: number;
  step: "mask" | "summarise" | "drop";
  dropBefore: number;
  maskBefore: number;
  unpinBefore: number;
  memoryTokens: number;
  tokensBefore: number;
  tokensAfter: number;
}
/**
 * What the turn's calls changed. `turn` is the `seq` of its `turn_started`.
 */
export interface FilesChanged {
  type: "files_changed";
  sessionId: string;
  seq: number;
  turn: number;
  files: FileChange[];
}
export interface FileChange {
  path: string;
  kind: "added" | "modified" | "deleted";
}
/**
 * A turn's changes were taken back, or with `redo` put back.
 *
 * `kept` maps each path that was left alone to the reason, and `kept_kinds` to that reason's kind.
 */
export interface Undone {
  type: "undone";
  sessionId: string;
  seq: number;
  turn: number;
  restored: string[];
  kept: {
    [k: string]: string;
  };
  keptKinds: {
    [k: string]: string;
  };
  redo: boolean;
}
/**
 * Events from `to` up to this one left the conversation. What they cost still counts.
 */
export interface Rewound {
  type: "rewound";
  sessionId: string;
  seq: number;
  to: number;
}
/**
 * A turn's last event. `usage` totals the session.
 *
 * `answer` is the text of the turn's last reply, `changed` the paths that it changed, and `refused` the number of
 * its calls that were not approved. `cause` is null if it completed, and `check` if the `until` command never ran.
 */
export interface TurnEnded {
  type: "turn_ended";
  sessionId: string;
  seq: number;
  reason: "completed" | "iteration_limit" | "tool_failures" | "loop" | "budget" | "cancelled" | "error";
  message: string;
  usage: Usage;
  answer: string;
  changed: string[];
  refused: number;
  cause: Cause | null;
  check: Check | null;
}
export interface ListParams {
  search?: string;
}
export interface SessionList {
  sessions: SessionSummary[];
}
/**
 * A stored session, as a list shows it. `updated` is in seconds since 1970.
 */
export interface SessionSummary {
  sessionId: string;
  workspace: string;
  title: string;
  updated: number;
  usage: Usage;
}
export interface RenameParams {
  sessionId: string;
  title: string;
}
/**
 * Names the file URI of a session's folder, after that was renamed or moved.
 */
export interface MoveParams {
  sessionId: string;
  folder: string;
}
export interface Exported {
  markdown: string;
}
/**
 * Replaces this session's own settings, which beat all others. With `merge`, those not named stay.
 */
export interface SessionSettings {
  sessionId: string;
  settings: {
    [k: string]: unknown;
  };
  merge?: boolean;
}
/**
 * The settings in force, whatever their source, and the messages that wait.
 */
export interface SessionInfo {
  workspace: string;
  busy: boolean;
  model: string | null;
  fallbackModels: string[];
  profile: string;
  plan: boolean;
  approve: "none" | "edits" | "auto" | "all";
  approveReads: boolean;
  approveCommands: boolean;
  allow: string[];
  deny: string[];
  autoApproveTools: string[];
  budget: Budget;
  commands: SlashCommand[];
  steering: string[];
  followUps: string[];
}
/**
 * A prompt file. `name` has no slash.
 */
export interface SlashCommand {
  name: string;
  description: string;
}
/**
 * Each request, compaction and guard action, and what fills the context now.
 */
export interface UsageReport {
  events: (
    | TurnStarted
    | UserMessage
    | MessageQueued
    | MessagesWithdrawn
    | SettingsChanged
    | GrantsChanged
    | QueueChanged
    | RequestStarted
    | TextDelta
    | ReasoningDelta
    | UsageEstimated
    | RequestEnded
    | AssistantMessage
    | ApprovalRequested
    | ApprovalResolved
    | ToolStarted
    | ToolOutput
    | ToolResult
    | GuardActed
    | CheckRan
    | ModelSwitched
    | WindowLearned
    | Notice
    | Note
    | InstructionsLoaded
    | MemoryWritten
    | Compacted
    | FilesChanged
    | Undone
    | Rewound
    | TurnEnded
  )[];
  context: ContextBreakdown;
}
/**
 * What fills the context, in estimated tokens. `history` includes the `largest_results`.
 */
export interface ContextBreakdown {
  instructions: number;
  tools: number;
  history: number;
  largestResults: LargeResult[];
}
export interface LargeResult {
  callId: string;
  tool: string;
  tokens: number;
}
/**
 * Goes back. `to` is the `seq` of the first user message to leave the conversation.
 */
export interface RewindParams {
  sessionId: string;
  to: number;
  files?: boolean;
}
/**
 * Says what to undo: by default, all files of the last turn that changed any.
 */
export interface UndoParams {
  sessionId: string;
  turn?: number | null;
  paths?: string[] | null;
}
export interface VersionsParams {
  sessionId: string;
  turn: number;
  path: string;
}
/**
 * A file before and after a turn; null where it did not exist.
 */
export interface Versions {
  before: string | null;
  after: string | null;
}
/**
 * What was allowed with "always" in the session's folder, and with "session" in this session.
 */
export interface Grants {
  rules: string[];
  sessionRules: string[];
}
export interface RevokeParams {
  sessionId: string;
  rules: string[];
}
export interface MessageParams {
  sessionId: string;
  text: string;
  attachments?: Attachment[];
  images?: Image[];
}
export interface WithdrawParams {
  sessionId: string;
  text: string;
}
export interface EventParams {
  sessionId: string;
  event:
    | TurnStarted
    | UserMessage
    | MessageQueued
    | MessagesWithdrawn
    | SettingsChanged
    | GrantsChanged
    | QueueChanged
    | RequestStarted
    | TextDelta
    | ReasoningDelta
    | UsageEstimated
    | RequestEnded
    | AssistantMessage
    | ApprovalRequested
    | ApprovalResolved
    | ToolStarted
    | ToolOutput
    | ToolResult
    | GuardActed
    | CheckRan
    | ModelSwitched
    | WindowLearned
    | Notice
    | Note
    | InstructionsLoaded
    | MemoryWritten
    | Compacted
    | FilesChanged
    | Undone
    | Rewound
    | TurnEnded;
}
/**
 * Asks the user whether a call may run.
 *
 * `reason` says why it asks. `rules` are what "session" or "always" would add; if empty, offer neither.
 */
export interface ApprovalRequest {
  sessionId: string;
  callId: string;
  tool: string;
  arguments: {
    [k: string]: unknown;
  };
  summary: string;
  reason: string;
  rules: string[];
  command: string | null;
  diff: string | null;
  edit: FileEdit | null;
}
/**
 * A proposed change. `before` is None for a new file.
 */
export interface FileEdit {
  path: string;
  before: string | null;
  after: string;
}
/**
 * The user's answer to an `ApprovalRequest`. `command` replaces the proposed command.
 */
export interface Approval {
  decision: "once" | "session" | "always" | "reject";
  feedback?: string | null;
  command?: string | null;
}
/**
 * Asks for a file's problems. With `settle`, it has just been written: answer once they are fresh.
 */
export interface DiagnosticsParams {
  uri: string;
  settle: boolean;
}
export interface Problems {
  problems: Problem[];
}
/**
 * One of the editor's diagnostics. `line` counts from 1.
 */
export interface Problem {
  line: number;
  severity: "error" | "warning";
  message: string;
}
