// The editor's settings and keys. All have machine scope, so a workspace can set none of them.
import * as vscode from "vscode";

const SERVER_NAMES = {
  model: "model",
  baseUrl: "base_url",
  api: "api",
  fallbackModels: "fallback_model",
  profile: "profile",
  "autoApprove.reads": "approve_reads",
  "autoApprove.edits": "approve",
  "autoApprove.sandbox": "approve",
  "autoApprove.commands": "approve_commands",
  "autoApprove.allow": "allow",
  "autoApprove.deny": "deny",
  "autoApprove.tools": "auto_approve_tools",
  "sandbox.hosts": "allow_host",
  "sandbox.writableFolders": "allow_write",
  budgetUsd: "budget_usd",
  budgetTokens: "budget_tokens",
  maxAgentIterations: "max_agent_iterations",
};

export function setting<Value>(name: string, unset: Value): Value {
  return vscode.workspace.getConfiguration("handrail").inspect<Value>(name)?.globalValue ?? unset;
}

export async function saveSettings(values: Partial<Record<keyof typeof SERVER_NAMES, unknown>>): Promise<void> {
  for (const [name, value] of Object.entries(values)) {
    await vscode.workspace.getConfiguration("handrail").update(name, value, vscode.ConfigurationTarget.Global);
  }
}

/** Only what the user has set, so that `config.toml` and the environment decide the rest. */
export function serverSettings(): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const [name, serverName] of Object.entries(SERVER_NAMES)) {
    const value = setting<unknown>(name, undefined);
    if (value === undefined) continue;
    if (serverName === "approve") values.approve = approvalMode();
    else values[serverName] = value === "" ? null : value;
  }
  return values;
}

function approvalMode(): string {
  if (setting<unknown>("autoApprove.sandbox", false) === true) return "auto";
  return setting<unknown>("autoApprove.edits", false) === true ? "edits" : "none";
}

/** Keys by the name of their usual variable. */
export async function storedKeys(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const names = await secrets.keys();
  return Object.fromEntries(await Promise.all(names.map(async (name) => [name, (await secrets.get(name)) ?? ""])));
}
