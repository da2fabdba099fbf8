// The panel: draws what the extension posts, and forwards clicks.
import "@vscode/codicons/dist/codicon.css";
import "./styles/base.css";
import "./styles/chat.css";
import "./styles/markdown.css";
import "./styles/footer.css";
import "./styles/pages.css";
import { render } from "preact";
import type { ChatEvent, Mention, PanelState, ToPanel, View } from "../src/bridge";
import { explain } from "../src/wording";
import { ChatView } from "./ChatView";
import { Note } from "./cards";
import { Conversation } from "./conversation";
import { History } from "./History";
import { ask, listen } from "./host";
import { Usage } from "./Usage";
import { IconButton } from "./widgets";

let conversation = new Conversation({ events: [], more: false });
let state: PanelState | undefined;
let view: View = "chat";
let added: Mention[] | undefined;
let failure = "";
let announcement = "";

function onMessage(message: ToPanel): void {
  if (message.type === "reset") {
    conversation = new Conversation(message);
  } else if (message.type === "show") {
    show(message.view, message.mentions);
  } else if (message.type === "update") {
    if (message.state?.prompts.length && !state?.prompts.length) view = "chat";
    state = message.state ?? state;
    for (const event of message.events) {
      conversation.apply(event);
      announcement = spoken(event) ?? announcement;
      if (event.type === "user_message") failure = "";
    }
  }
  draw();
}

/** A screen reader hears whole replies and how a turn ended, not each piece of a stream. */
function spoken(event: ChatEvent): string | undefined {
  if (event.type === "assistant_message") return event.text.slice(0, 2000);
  return event.type === "turn_ended" && event.message ? explain(event) : undefined;
}

function show(next: View, mentions: Mention[] = []): void {
  view = next;
  if (next === "chat") added = mentions;
  draw();
}

function fail(message: string): void {
  failure = message;
  draw();
}

function Panel({ state }: { state: PanelState }) {
  const back = () => show("chat");
  const alert = failure && (
    <div class="card error failure" role="alert">
      <Note icon="error" text={failure}>
        <IconButton icon="close" label="Dismiss" onClick={() => fail("")} />
      </Note>
    </div>
  );
  return (
    <>
      <main
        hidden={view !== "chat"}
        data-phase={state.phase.kind === "ready" && !state.info ? "starting" : state.phase.kind}
      >
        <ChatView state={state} conversation={conversation} added={added} failure={view === "chat" && alert} />
      </main>
      {view !== "chat" && (
        <main class="page" onKeyDown={(event) => event.key === "Escape" && back()}>
          <header>
            <IconButton icon="arrow-left" label="Back to the chat" onClick={back} />
            <h2>{view === "history" ? "History" : "Token usage"}</h2>
          </header>
          {alert}
          {view === "history" ? (
            <History state={state} close={back} />
          ) : (
            <Usage state={state} conversation={conversation} />
          )}
        </main>
      )}
      <div class="unseen" role="status">
        {announcement}
      </div>
    </>
  );
}

const root = document.body.appendChild(document.createElement("div"));
let frame = 0;

/** Once a frame, and so not at all while the panel is hidden. */
function draw(): void {
  if (frame) return;
  frame = requestAnimationFrame(() => {
    frame = 0;
    if (state) render(<Panel state={state} />, root);
  });
}

listen(onMessage, fail);
void ask("ready");
