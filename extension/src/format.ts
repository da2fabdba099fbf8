// Figures as the status bar and the panel show them.
import type { Meter } from "./bridge";
import type { SessionInfo, Usage } from "./protocol";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (value: number) => value.toLocaleString("en");
export const short = (value: number) => (value < 10_000 ? count(value) : compact.format(value));
export const dollars = (value: number) => `$${value.toFixed(value > 0 && value < 0.1 ? 4 : 2)}`;
export const spent = (usage?: Usage) => (usage ? usage.inputTokens + usage.outputTokens : 0);
export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function spending(usage?: Usage): string {
  const cost = usage?.costUsd == null ? "" : ` · ${dollars(usage.costUsd)}`;
  return `${usage?.estimated ? "~" : ""}${short(spent(usage))} tokens${cost}`;
}

export interface Figure {
  name: string;
  value: string;
  /** How much of a hard limit is used. */
  share?: number;
}

export function figures({ total, context, rounds }: Meter, budget?: SessionInfo["budget"]): Figure[] {
  const cost = total?.costUsd ?? 0;
  const rows: Figure[] = [
    { name: "Input", value: count(total?.inputTokens ?? 0) },
    { name: "Cached input", value: count(total?.cachedTokens ?? 0) },
    { name: "Output", value: count(total?.outputTokens ?? 0) },
  ];
  if (total) rows.push({ name: "Cost", value: total.costUsd == null ? "no known price" : dollars(cost) });
  if (context) rows.push({ name: "Context", value: `${count(context.tokens)} of ${count(context.window)}` });
  if (rounds) rows.push({ name: "Round", value: `${rounds.done} of ${rounds.most}`, share: rounds.done / rounds.most });
  if (budget?.tokens != null) {
    const value = `${count(Math.max(0, budget.tokens - spent(total)))} of ${count(budget.tokens)} tokens`;
    rows.push({ name: "Budget left", value, share: spent(total) / budget.tokens });
  }
  if (budget?.usd != null) {
    const value = `${dollars(Math.max(0, budget.usd - cost))} of ${dollars(budget.usd)}`;
    rows.push({ name: "Budget left", value, share: budget.usd ? cost / budget.usd : 0 });
  }
  return rows;
}

/** Control, direction and zero-width characters would make a command read as another. */
export const INVISIBLE = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]|(?! )\p{Zs})/gu;
export const codePoint = (character: string) =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** A notification turns `[label](command:…)` into a link, so text from a model or a server must not form one. */
export const inert = (text: string) => text.replace(INVISIBLE, (c) => `⟨${codePoint(c)}⟩`).replaceAll("](", "] (");
