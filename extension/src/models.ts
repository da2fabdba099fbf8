// Choosing a model and a profile, storing keys, and testing the choice.
import * as vscode from "vscode";
import type { Chat } from "./chat";
import { inert } from "./format";
import type { Provider } from "./protocol";
import { saveSettings, setting } from "./settings";
import { explain } from "./wording";

const RECENT = "recentModels.v1";
const MOST_RECENT = 5;
const OTHER: Provider = { name: "", label: "Other server", keyVariable: "HANDRAIL_API_KEY", example: "" };
const PROFILES = [
  { label: "auto", description: "Go by the model's size and window" },
  { label: "default", description: "40 rounds, syntax checks" },
  { label: "constrained", description: "Small local models: repairs, reminders, a short context" },
  { label: "frontier", description: "Strong models: 200 rounds, fewer checks" },
];

interface Choice {
  model: string;
  baseUrl: string;
  api: string;
}

const separator = (label: string) => ({ label, kind: vscode.QuickPickItemKind.Separator });

export class Models {
  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly chat: Chat,
  ) {}

  async pick(): Promise<void> {
    const { providers } = await this.chat.request("handrail/model/providers", {});
    const { info } = this.chat.state;
    const offer = (provider: Provider) => ({
      label: provider.label,
      description: provider === OTHER ? "Any OpenAI-compatible URL" : provider.example,
      run: () => this.setUp(provider),
    });
    const items: (vscode.QuickPickItem & { run?(): Promise<void> })[] = [
      separator("recent"),
      ...this.recent().map((choice) => ({
        label: `${choice.model === info?.model ? "$(check)" : "$(history)"} ${choice.model}`,
        description: choice.baseUrl,
        run: () => this.use(choice),
      })),
      { label: "$(settings) Profile…", description: info?.profile, run: pickProfile },
      separator("providers"),
      ...providers.filter(({ example }) => example).map(offer),
      separator("your own server"),
      ...[...providers.filter(({ example }) => !example), OTHER].map(offer),
    ];
    await (await vscode.window.showQuickPick(items, { title: "Choose a Model" }))?.run?.();
  }

  async setKey(): Promise<void> {
    const { providers } = await this.chat.request("handrail/model/providers", {});
    const stored = await this.context.secrets.keys();
    const items = [...providers, OTHER].map((provider) => ({
      ...provider,
      description: stored.includes(provider.keyVariable) ? "stored" : "",
    }));
    const provider = await vscode.window.showQuickPick(items, { title: "Whose key?" });
    const key = provider && (await askForKey(provider, "Leave it empty to remove the stored key."));
    if (!provider || key === undefined) return;
    await (key
      ? this.context.secrets.store(provider.keyVariable, key)
      : this.context.secrets.delete(provider.keyVariable));
  }

  async test(): Promise<void> {
    const result = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: "Testing the model…" },
      () => this.chat.request("handrail/model/test", {}),
    );
    const { ok, warningCauses } = result;
    const report = inert([result, ...warningCauses.map((cause) => ({ cause, message: "" }))].map(explain).join(" "));
    void vscode.commands.executeCommand("setContext", "handrail.tested", ok);
    if (ok) {
      const next = await vscode.window.showInformationMessage(report, "Open Chat");
      return void (next && vscode.commands.executeCommand("handrail.open"));
    }
    const remedy = await vscode.window.showErrorMessage(report, "Choose a Model", "Store a Key");
    if (remedy) await (remedy === "Store a Key" ? this.setKey() : this.pick());
  }

  private async setUp(provider: Provider): Promise<void> {
    const title = provider.label;
    const baseUrl =
      provider === OTHER
        ? await ask({ title, prompt: "The server's URL", placeHolder: "http://127.0.0.1:8080/v1" })
        : "";
    if (baseUrl === undefined) return;
    const name = await ask({ title, prompt: "The model's name", value: provider.example });
    if (name === undefined) return;
    // The stored key of another server must not follow the user to a new URL.
    const isNewServer = provider === OTHER && baseUrl !== setting("baseUrl", "");
    if (isNewServer || (provider.example && !(await this.context.secrets.get(provider.keyVariable)))) {
      const key = await askForKey(provider, `Leave it empty if ${provider.keyVariable} is set, or none is needed.`);
      if (key === undefined) return;
      if (key) await this.context.secrets.store(provider.keyVariable, key);
      else await this.context.secrets.delete(provider.keyVariable);
    }
    await this.use({ model: provider === OTHER ? name : `${provider.name}/${name}`, baseUrl, api: "" });
    const next = await vscode.window.showInformationMessage(inert(`Handrail now uses ${name}.`), "Test It");
    if (next) await this.test();
  }

  private async use(choice: Choice): Promise<void> {
    const others = this.recent().filter(({ model, baseUrl }) => model !== choice.model || baseUrl !== choice.baseUrl);
    await this.context.globalState.update(RECENT, [choice, ...others].slice(0, MOST_RECENT));
    await saveSettings(choice);
    await this.chat.sync(false);
  }

  /** Leaves out those at other URLs, whose key is no longer the stored one. */
  private recent(): Choice[] {
    const choices = this.context.globalState.get<Choice[]>(RECENT, []);
    const latestUrl = choices.find(({ baseUrl }) => baseUrl)?.baseUrl;
    return choices.filter(({ baseUrl }) => !baseUrl || baseUrl === latestUrl);
  }
}

async function pickProfile(): Promise<void> {
  const profile = await vscode.window.showQuickPick(PROFILES, { title: "Choose a Profile" });
  if (profile) await saveSettings({ profile: profile.label });
}

async function ask(options: vscode.InputBoxOptions): Promise<string | undefined> {
  const validateInput = (text: string) => (text.trim() ? undefined : "This cannot be empty.");
  return (await vscode.window.showInputBox({ ignoreFocusOut: true, validateInput, ...options }))?.trim();
}

function askForKey({ label }: Provider, hint: string): Promise<string | undefined> {
  const prompt = `The API key, kept in the editor's secret storage. ${hint}`;
  return ask({ title: label, prompt, password: true, validateInput: undefined });
}
