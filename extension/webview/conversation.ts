// The chat as it is shown: a fold over its events.
import type { ChatEvent, EventOf, Page } from "../src/bridge";

const LIVE_OUTPUT_CHARACTERS = 20_000;

export interface Reply {
  type: "reply";
  text: string;
  reasoning: string;
  /** Undefined while it streams. */
  finish?: EventOf<"assistant_message">["finish"];
}

export interface Call {
  type: "call";
  id: string;
  tool: string;
  summary: string;
  status: "waiting" | "running" | EventOf<"tool_result">["status"];
  output: string;
  path?: string;
  line?: number;
  result?: EventOf<"tool_result">;
}

type Shown = EventOf<
  | "user_message"
  | "guard_acted"
  | "model_switched"
  | "notice"
  | "check_ran"
  | "memory_written"
  | "compacted"
  | "files_changed"
  | "undone"
  | "turn_ended"
>;

/** `content` is replaced, never changed, so that a row can tell when to draw again. */
export interface Item<Content = Reply | Call | Shown> {
  key: number;
  seq: number;
  content: Content;
}

let keys = 0;

export class Conversation {
  items: Item[] = [];
  /** Whether earlier events wait on the server. */
  more: boolean;
  firstSeq: number;
  private lastSeq = 0;
  private rewoundTo = Number.POSITIVE_INFINITY;
  private undos: EventOf<"undone">[] = [];
  private streaming?: Item<Reply>;
  private readonly calls = new Map<string, Item<Call>>();

  constructor({ events, more }: Page) {
    this.more = more;
    this.firstSeq = events[0]?.seq ?? 0;
    for (const event of events) this.apply(event);
  }

  prepend(page: Page): void {
    const earlier = new Conversation(page);
    const kept = earlier.items.filter(
      ({ seq, content }) => seq < this.rewoundTo && !(content.type === "call" && this.calls.has(content.id)),
    );
    this.items = [...kept, ...this.items];
    this.undos = [...earlier.undos, ...this.undos];
    this.rewoundTo = Math.min(this.rewoundTo, earlier.rewoundTo);
    this.more = earlier.more;
    this.firstSeq = earlier.firstSeq;
  }

  summaryOf(callId: string): string {
    return this.calls.get(callId)?.content.summary ?? "";
  }

  /** The paths of a turn that stand undone now. */
  undone(turn: number): string[] {
    const paths = new Set<string>();
    for (const undo of this.undos.filter((undo) => undo.turn === turn)) {
      for (const path of undo.restored) undo.redo ? paths.delete(path) : paths.add(path);
    }
    return [...paths];
  }

  apply(event: ChatEvent): void {
    if (event.seq && event.seq <= this.lastSeq) return;
    this.lastSeq = event.seq || this.lastSeq;
    switch (event.type) {
      case "text_delta":
      case "reasoning_delta": {
        this.streaming ??= this.add({ type: "reply", text: "", reasoning: "" });
        const field = event.type === "text_delta" ? "text" : "reasoning";
        this.streaming.content = { ...this.streaming.content, [field]: this.streaming.content[field] + event.text };
        break;
      }
      case "request_started":
        this.dropStreamed();
        break;
      case "assistant_message": {
        const reply: Reply = { type: "reply", text: event.text, reasoning: event.reasoning, finish: event.finish };
        if (this.streaming) this.streaming.content = reply;
        else if (reply.text.trim() || reply.reasoning) this.add(reply);
        this.streaming = undefined;
        for (const call of event.calls) this.updateCall(call.id, { tool: call.name, ...subject(call.arguments) });
        break;
      }
      case "tool_started":
        this.updateCall(event.callId, { tool: event.tool, summary: event.summary, status: "running" });
        break;
      case "tool_output": {
        const output = (this.calls.get(event.callId)?.content.output ?? "") + event.text;
        this.updateCall(event.callId, { output: output.slice(-LIVE_OUTPUT_CHARACTERS) });
        break;
      }
      case "tool_result": {
        const summary = event.summary ? { summary: event.summary } : {};
        this.updateCall(event.callId, {
          ...summary,
          tool: event.tool,
          status: event.status,
          output: event.output,
          result: event,
        });
        break;
      }
      case "rewound":
        this.items = this.items.filter(({ seq }) => seq < event.to);
        for (const [id, { seq }] of this.calls) if (seq >= event.to) this.calls.delete(id);
        this.rewoundTo = Math.min(this.rewoundTo, event.to);
        break;
      case "undone":
        this.undos.push(event);
        this.add(event);
        break;
      case "guard_acted":
        if (event.action !== "stop") this.add(event); // the turn's end says it
        break;
      case "turn_ended":
        this.dropStreamed();
        if (event.reason !== "completed") this.add(event);
        break;
      case "user_message":
      case "model_switched":
      case "notice":
      case "check_ran":
      case "memory_written":
      case "compacted":
      case "files_changed":
        this.add(event);
    }
  }

  private add<Content extends Item["content"]>(content: Content): Item<Content> {
    const item = { key: ++keys, seq: this.lastSeq, content };
    this.items.push(item);
    return item;
  }

  private updateCall(id: string, change: Partial<Call>): void {
    const item =
      this.calls.get(id) ?? this.add<Call>({ type: "call", id, tool: "", summary: "", status: "waiting", output: "" });
    this.calls.set(id, item);
    item.content = { ...item.content, ...change };
  }

  private dropStreamed(): void {
    if (this.streaming) this.items.splice(this.items.lastIndexOf(this.streaming), 1);
    this.streaming = undefined;
  }
}

/** What a call is about, until its tool has said so. */
function subject(text: string): Partial<Call> {
  try {
    const { command, pattern, path, offset } = JSON.parse(text);
    return {
      summary: String(command ?? pattern ?? path ?? ""),
      path: path && String(path),
      line: Number(offset) || undefined,
    };
  } catch {
    return {};
  }
}
