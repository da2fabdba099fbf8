// What Handrail itself has to say: guard rails, stops and changed files.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { EventOf } from "../src/bridge";
import { count, plural } from "../src/format";
import { explain } from "../src/wording";
import { ask, say } from "./host";
import { Markdown } from "./Markdown";
import { Button, Evidence, Icon, IconButton } from "./widgets";

const FIRST_FILES = 8;
const NEEDS_KEY = ["missing_key", "bad_key"];

const STOPS = {
  completed: "Done",
  iteration_limit: "Round limit reached",
  tool_failures: "A tool kept failing",
  loop: "Stopped a loop",
  budget: "Budget reached",
  cancelled: "Stopped",
  error: "The turn failed",
};
const GUARD_ACTIONS = {
  nudge: "Nudged the model",
  switch_model: "Asked for another model",
  raise_temperature: "Raised the temperature",
  stop: "Stopped",
};
const COMPACTIONS = {
  mask: "Old tool results were cleared",
  summarise: "Older messages were summarised",
  drop: "Older messages were dropped",
};

interface CardProps {
  icon: string;
  title: string;
  tone?: "warning" | "error" | "";
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Card({ icon, title, tone = "", aside, children }: CardProps) {
  return (
    <section class={`card ${tone}`} aria-label={title}>
      <header>
        <Icon name={icon} />
        <h3>{title}</h3>
        {aside}
      </header>
      {children}
    </section>
  );
}

const SwitchModel = ({ kind }: { kind?: "link" }) => (
  <Button kind={kind} onClick={() => ask("command", "pickModel")}>
    Switch model
  </Button>
);

const ShowContext = () => (
  <Button kind="link" onClick={() => ask("command", "usage")}>
    Show the context
  </Button>
);

/** Only the chat's last stop has buttons. `undoable` is its turn, if that left changed files. */
export function StopCard({
  ended,
  isLast,
  undoable,
}: {
  ended: EventOf<"turn_ended">;
  isLast: boolean;
  undoable?: number;
}) {
  const { reason, cause } = ended;
  const goOn = () => say("Continue.");
  const isSpent = reason === "budget" && cause?.kind !== "time_limit";
  const raiseBudget = async () => (await ask("raiseBudget"))?.value && goOn();
  const look = { cancelled: ["debug-stop", ""], error: ["error", "error"] } as const;
  const [icon, tone] = reason === "cancelled" || reason === "error" ? look[reason] : (["shield", "warning"] as const);
  const help = <IconButton icon="question" label="Help with this stop" onClick={() => ask("openHelp", reason)} />;
  return (
    <Card icon={icon} title={STOPS[reason]} tone={tone} aside={help}>
      <Evidence text={explain(ended)} />
      {isLast && (
        <div class="buttons">
          <Button kind="primary" onClick={isSpent ? raiseBudget : goOn}>
            {isSpent ? "Raise budget" : "Continue"}
          </Button>
          {["loop", "tool_failures", "error"].includes(reason) && <SwitchModel />}
          {NEEDS_KEY.includes(cause?.kind ?? "") && (
            <Button onClick={() => ask("command", "setKey")}>Store a key</Button>
          )}
          {undoable !== undefined && <Button onClick={() => ask("undo", undoable)}>Undo</Button>}
        </div>
      )}
    </Card>
  );
}

export function GuardCard({ acted }: { acted: EventOf<"guard_acted"> }) {
  if (acted.guard === "check")
    return (
      <Card icon="beaker" title="The check failed" tone="warning">
        <pre class="output">{acted.message.slice(acted.message.indexOf("\n") + 1)}</pre>
      </Card>
    );
  return (
    <Card
      icon="shield"
      title={GUARD_ACTIONS[acted.action]}
      aside={<span class="dim">{acted.guard.replaceAll("_", " ")}</span>}
    >
      <Evidence text={acted.message} />
      <div class="buttons">
        {acted.guard === "budget" ? (
          <Button kind="link" onClick={() => ask("raiseBudget")}>
            Raise budget
          </Button>
        ) : acted.guard === "window" ? (
          <ShowContext />
        ) : (
          <SwitchModel kind="link" />
        )}
      </div>
    </Card>
  );
}

export function SwitchCard({ switched }: { switched: EventOf<"model_switched"> }) {
  return (
    <Card icon="arrow-swap" title={`Switched to ${switched.model}`}>
      <Evidence text={switched.message} />
      <div class="buttons">
        <SwitchModel kind="link" />
      </div>
    </Card>
  );
}

export function CompactionCard({
  compacted: { step, tokensBefore, tokensAfter },
}: {
  compacted: EventOf<"compacted">;
}) {
  return (
    <Card icon="fold" title="Compacted the context">
      <Evidence text={`${COMPACTIONS[step]}: from ${count(tokensBefore)} to ${count(tokensAfter)} tokens.`} />
      <div class="buttons">
        <ShowContext />
      </div>
    </Card>
  );
}

export function Memory({ memory }: { memory: EventOf<"memory_written"> }) {
  return (
    <details class="reasoning">
      <summary>
        <Icon name="note" />
        {memory.kind === "observation" ? "Noted in memory" : "Condensed the memory"}
      </summary>
      <Markdown text={memory.text} />
    </details>
  );
}

export function FilesCard({
  changed: { turn, files },
  undone,
}: {
  changed: EventOf<"files_changed">;
  undone: string[];
}) {
  const [shown, setShown] = useState(FIRST_FILES);
  const undoAll = undone.length < files.length && (
    <Button kind="link" onClick={() => ask("undo", turn)}>
      Undo all
    </Button>
  );
  return (
    <Card icon="diff-multiple" title={`Changed ${plural(files.length, "file")}`} aside={undoAll}>
      <ul class="rows">
        {files.slice(0, shown).map(({ path, kind }) => (
          <li key={path} class={undone.includes(path) ? "undone" : ""}>
            <button
              type="button"
              class="summary"
              title={`Show the diff of ${path}`}
              onClick={() => ask("openChange", turn, path)}
            >
              <abbr class={kind} title={kind}>
                {kind[0]?.toUpperCase()}
              </abbr>
              <span class="name">{path.replace(/.*\//, "")}</span>
              <span class="clip dim">{path.replace(/\/?[^/]*$/, "")}</span>
            </button>
            {undone.includes(path) ? (
              <span class="dim">undone</span>
            ) : (
              <IconButton icon="discard" label={`Undo ${path}`} onClick={() => ask("undo", turn, [path])} />
            )}
          </li>
        ))}
      </ul>
      {files.length > shown && (
        <Button kind="link" onClick={() => setShown(shown + 100)}>
          {count(files.length - shown)} more
        </Button>
      )}
    </Card>
  );
}

export function UndoNote({ undone: { redo, restored, kept }, isLast }: { undone: EventOf<"undone">; isLast: boolean }) {
  const keptLines = Object.entries(kept).map(([path, why]) => `\nKept ${path}: ${why}`);
  const text = `${redo ? "Put back" : "Undid"} the changes to ${plural(restored.length, "file")}.${keptLines.join("")}`;
  return (
    <Note icon={keptLines.length ? "warning" : redo ? "redo" : "discard"} text={text}>
      {isLast && !redo && restored.length > 0 && (
        <Button kind="link" onClick={() => ask("redo")}>
          Redo
        </Button>
      )}
    </Note>
  );
}

export function Notice({ notice }: { notice: EventOf<"notice"> }) {
  return (
    <Note icon={notice.level} text={explain(notice)}>
      {notice.cause?.kind === "untrusted_settings" && (
        <Button kind="link" onClick={() => ask("command", "trustSettings")}>
          Review
        </Button>
      )}
      {notice.cause?.kind === "server" && (
        <Button kind="link" onClick={() => ask("openServer", Number(new URL(String(notice.cause?.data.url)).port))}>
          Open
        </Button>
      )}
    </Note>
  );
}

export function Note({ icon, text, children }: { icon: string; text: string; children?: ComponentChildren }) {
  return (
    <div class="note">
      <Icon name={icon} />
      <Evidence text={text} />
      {children}
    </div>
  );
}
