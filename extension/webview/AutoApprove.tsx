// What runs unasked, whichever file or setting allowed it.
import type { Toggle } from "../src/bridge";
import { plural } from "../src/format";
import type { SessionInfo } from "../src/protocol";
import { ask } from "./host";
import { Icon } from "./widgets";

export function AutoApprove({ info }: { info: SessionInfo }) {
  const all = info.approve === "all";
  const toggles: [Toggle, string, boolean, string][] = [
    ["reads", "Reads", all || info.approveReads, "Read inside the workspace without asking"],
    ["edits", "Edits", info.approve !== "none", "Edit inside the workspace without asking"],
    ["commands", "Commands", all || info.approveCommands, "Run any command that is not denied without asking"],
    [
      "sandbox",
      "Sandbox",
      info.approve === "auto",
      "Auto mode: edit, and run any command in a sandbox, without asking",
    ],
  ];
  // In the sandbox every command runs, so an unticked "Commands" would mislead.
  const shown = toggles.filter(([name, , on]) => on || name !== "commands" || info.approve !== "auto");
  const rules = [
    { items: info.allow, label: `${info.allow.length} allowed` },
    { items: info.deny, label: `${info.deny.length} denied` },
    { items: info.autoApproveTools, label: plural(info.autoApproveTools.length, "tool") },
  ].filter(({ items }) => items.length);
  return (
    <fieldset class={`auto${info.plan ? " paused" : ""}`} aria-label="Auto-approve">
      <button
        type="button"
        class="picker"
        title="What runs without asking. Click for the rules."
        onClick={() => ask("command", "rules")}
      >
        Auto
      </button>
      {shown.map(([name, label, on, title]) => (
        <button
          type="button"
          key={name}
          class="toggle"
          aria-pressed={on}
          title={title}
          onClick={() => ask("toggle", name, !on)}
        >
          {on && <Icon name="check" />}
          {label}
        </button>
      ))}
      {rules.map(({ items, label }) => (
        <button
          type="button"
          key={label}
          class="picker"
          title={items.join("\n")}
          onClick={() => ask("command", "rules")}
        >
          {label}
        </button>
      ))}
      {all && <span class="everything">Nothing is asked</span>}
    </fieldset>
  );
}
