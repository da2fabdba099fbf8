// The editor's words for what the server reports. The server's own `message` names flags, for plain clients.
import type { Cause } from "./protocol";

const WAY_ON: Record<string, string> = {
  cancelled: "Nothing is lost.",
  iteration_limit: "Nothing is lost: continue, or give it a hint. The setting Max Agent Iterations allows more rounds.",
  time_limit: "Nothing is lost: continue for as long again.",
  tool_failures: "Mend the cause or give the model a hint, then continue.",
  loop: "Give the model a hint, or switch to another one.",
  no_price: "Give its price in config.toml, or set a budget in tokens instead.",
  window_too_small: "Send a shorter message, or switch to a model with a larger window.",
  unknown_window: "Set context_window in config.toml.",
  wrong_api: "Choose Ollama as the provider.",
  no_model: "Choose a model.",
  model_not_named: "Choose one.",
  missing_key: "Store one.",
  bad_key: "First store a valid key.",
  budget_lapsed: "To keep to one, set it in Handrail's settings.",
  host_refused: "To open it, add it to the setting Sandbox: Hosts.",
  wrong_folder: "Open that folder to go on in it.",
  missing_folder: "If it was renamed or moved, open this chat from the history in its new place.",
};

/** Says what happened and how to go on. An event that an older release stored has only its `message`. */
export function explain({ cause, message }: { cause?: Cause | null; message: string }): string {
  return cause ? [cause.text, WAY_ON[cause.kind]].filter(Boolean).join(" ") : message;
}

/** Returns the cause that came with a failed request. */
export function causeOf(error: unknown): Cause | undefined {
  const data = (error as { data?: Partial<Cause> } | undefined)?.data;
  return data?.kind && data.text ? (data as Cause) : undefined;
}

export const messageOf = (error: unknown) =>
  explain({ cause: causeOf(error), message: error instanceof Error ? error.message : String(error) });
