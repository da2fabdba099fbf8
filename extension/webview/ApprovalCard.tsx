import { useEffect, useRef, useState } from "preact/hooks";
import type { Approval, Prompt } from "../src/bridge";
import { ask } from "./host";
import { describeTool } from "./ToolCard";
import { Diff, DiffSize, Evidence, Icon, IconButton, isEnter, useFocus, Visible } from "./widgets";

// A key that was already on its way when the card appeared must not answer it.
const DEAF_MS = 400;

export function ApprovalCard({ prompt, workspace }: { prompt: Prompt; workspace?: string }) {
  const [command, setCommand] = useState<string>();
  const [feedback, setFeedback] = useState("");
  const card = useRef<HTMLElement>(null);
  const feedbackField = useRef<HTMLInputElement>(null);
  const commandField = useFocus<HTMLTextAreaElement>(command !== undefined);
  const shownAt = useRef(Date.now());
  const changed = command !== undefined && command !== prompt.command;
  const { icon, verb } = describeTool(prompt.tool);
  const place = prompt.arguments.unsandboxed === true ? " outside the sandbox" : "";

  function decide(decision: Approval["decision"]) {
    if (card.current?.contains(document.activeElement)) document.getElementById("message")?.focus();
    const more = decision === "reject" ? { feedback: feedback.trim() || null } : { command: changed ? command : null };
    void ask("decide", prompt.callId, { decision, ...more });
  }

  // The rules were worked out for the proposed command, so a changed one can only be allowed once.
  const canGrant = prompt.rules.length > 0 && !changed;
  const choices = [
    { key: "1", decision: "once", label: "Allow once", shown: true },
    { key: "2", decision: "session", label: "For this chat", shown: canGrant },
    { key: "3", decision: "always", label: "Always", shown: canGrant },
    { key: "4", decision: "reject", label: "Reject", shown: true },
  ] as const;

  function onKeyDown(event: KeyboardEvent) {
    if (event.target === feedbackField.current || event.target === commandField.current) return;
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const choice = choices.find(({ key, shown }) => shown && key === event.key);
    if (choice) {
      event.preventDefault();
      if (Date.now() - shownAt.current > DEAF_MS) decide(choice.decision);
    } else if (/^\S$/u.test(event.key)) feedbackField.current?.focus();
  }

  useEffect(() => {
    const typing = (document.activeElement as HTMLInputElement | null)?.value?.trim();
    if (document.hasFocus() && !typing) card.current?.focus();
  }, []);

  return (
    <section
      class="card approval"
      ref={card}
      role="alertdialog"
      tabIndex={-1}
      aria-labelledby="ask"
      aria-describedby="subject why"
      onKeyDown={onKeyDown}
    >
      <header>
        <Icon name={icon} />
        <h3 id="ask">
          {prompt.command !== null ? `Run this command${place}?` : <Visible text={`${verb} ${prompt.summary}?`} />}
        </h3>
        {prompt.diff && <DiffSize text={prompt.diff} />}
        {prompt.isEdit && (
          <IconButton icon="diff" label="Open in the diff editor" onClick={() => ask("openProposal", prompt.callId)} />
        )}
        {prompt.command !== null && command === undefined && (
          <IconButton icon="edit" label="Change the command" onClick={() => setCommand(prompt.command ?? "")} />
        )}
      </header>
      <div class="subject" id="subject">
        {command === undefined ? (
          <Subject prompt={prompt} />
        ) : (
          <textarea
            ref={commandField}
            aria-label="Command"
            spellcheck={false}
            value={command}
            onInput={(event) => setCommand(event.currentTarget.value)}
          />
        )}
      </div>
      <div class="dim why" id="why">
        <Evidence text={prompt.reason} />
        {canGrant && (
          <p>
            Can remember{" "}
            {prompt.rules.map((rule) => (
              <code key={rule}>
                <Visible
                  text={rule.replace(/^(read|write): (.*)/, (all, kind, path) =>
                    path === workspace ? `${kind}: this workspace` : all,
                  )}
                />
              </code>
            ))}
          </p>
        )}
      </div>
      <div class="choices">
        {choices
          .filter(({ shown }) => shown)
          .map(({ key, decision, label }) => (
            <button
              type="button"
              key={key}
              class={decision === "once" ? "primary" : "secondary"}
              aria-keyshortcuts={key}
              disabled={decision !== "reject" && command?.trim() === ""}
              // The second half of a double click would land on the next prompt.
              onClick={(event) => event.detail < 2 && decide(decision)}
            >
              {label}
              <kbd>{key}</kbd>
            </button>
          ))}
      </div>
      <input
        ref={feedbackField}
        aria-label="Reject with feedback"
        placeholder="Or say what to do instead"
        value={feedback}
        onInput={(event) => setFeedback(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (!isEnter(event)) return;
          event.preventDefault();
          decide("reject");
        }}
      />
    </section>
  );
}

function Subject({ prompt: { command, diff, arguments: given } }: { prompt: Prompt }) {
  if (diff) return <Diff text={diff} />;
  if (command === null && !Object.keys(given).length) return null;
  return (
    <pre class="output">
      <Visible text={command ?? JSON.stringify(given, null, 2)} />
    </pre>
  );
}
