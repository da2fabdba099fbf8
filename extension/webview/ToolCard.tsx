import { useState } from "preact/hooks";
import type { Call } from "./conversation";
import { ask } from "./host";
import { Button, Diff, DiffSize, Icon, IconButton, Visible } from "./widgets";

const LIVE_LINES = 8;
const MOST_LINKS = 300;
const PLACE = /(?<=^|[\s(])([\w./-]{1,200}\.[a-z]\w{0,7}:\d+)/gm;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it removes a terminal's colour codes
const COLOUR_CODES = /\x1b\[[\d;?]*[a-zA-Z]/g;

const TOOLS: Record<string, { icon: string; verb: string; isFile?: boolean }> = {
  read_file: { icon: "file", verb: "Read", isFile: true },
  list_files: { icon: "folder", verb: "List" },
  search: { icon: "search", verb: "Search" },
  edit_file: { icon: "edit", verb: "Edit", isFile: true },
  write_file: { icon: "new-file", verb: "Write", isFile: true },
  shell: { icon: "terminal", verb: "Run" },
  network: { icon: "globe", verb: "Connect to" },
};

export const describeTool = (name: string) => TOOLS[name] ?? { icon: "tools", verb: name.replace("__", " › ") };

function outcome({ status, result }: Call): string {
  if (result?.timedOut) return "timed out";
  if (result?.exitCode) return `exit ${result.exitCode}`;
  return {
    waiting: "",
    running: "",
    ok: "",
    error: "failed",
    rejected: "refused",
    cancelled: "stopped",
    interrupted: "interrupted",
  }[status];
}

export function ToolCard({ call }: { call: Call }) {
  const [open, setOpen] = useState(false);
  const { icon, verb, isFile } = describeTool(call.tool);
  const { status, summary, output, result, path } = call;
  const diff = result?.diff;
  const live = status === "running" && output && !open;
  const line = Number(/^@@ \S+ \+(\d+)/m.exec(diff ?? "")?.[1]) || call.line;
  return (
    <div class={`call ${status}`}>
      <div class="line">
        <button type="button" class="summary" aria-expanded={open} title={summary} onClick={() => setOpen(!open)}>
          <Icon name={status === "running" ? "loading" : icon} spin={status === "running"} />
          <span class="verb">{verb}</span>
          <code class="clip">
            <Visible text={summary.slice(0, 300)} />
          </code>
          {diff && <DiffSize text={diff} />}
          <span class="outcome">{outcome(call)}</span>
          <Icon name={open ? "chevron-down" : "chevron-right"} />
        </button>
        {isFile && path && (
          <IconButton icon="go-to-file" label={`Open ${path}`} onClick={() => ask("openPath", path, line)} />
        )}
      </div>
      {live && <pre class="output">{plain(output).split("\n").slice(-LIVE_LINES).join("\n")}</pre>}
      {open && diff && <Diff text={diff} />}
      {open && (
        <pre class="output">
          {call.tool === "shell" && (
            <div class="dim">
              $ <Visible text={summary} />
            </div>
          )}
          <Linked text={plain(output) || "No output."} />
        </pre>
      )}
    </div>
  );
}

/** Output in which each `path:line`, as from a search or a compiler, opens that line. */
function Linked({ text }: { text: string }) {
  return text.split(PLACE).map((part, index) => {
    const [path = "", line] = part.split(":");
    if (index % 2 === 0 || index > 2 * MOST_LINKS) return part;
    return (
      <Button key={index} kind="link" onClick={() => ask("openPath", path, Number(line))}>
        {part}
      </Button>
    );
  });
}

const plain = (output: string) => output.replace(COLOUR_CODES, "").trimEnd();
