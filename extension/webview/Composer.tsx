// The message being written, with its attachments.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Image, Mention, PanelState } from "../src/bridge";
import { ask, editor } from "./host";
import { readImage } from "./images";
import { dataUrl } from "./messages";
import { COMPACT, MENTION_ICONS, type Suggestion, Suggestions, TYPED_MENTION, useSuggestions } from "./suggestions";
import { Icon, IconButton, isEnter } from "./widgets";

/** `added` is new each time that the editor shows the chat, and holds what the user attached from there. */
export function Composer({ state: { busy, info, phase }, added }: { state: PanelState; added?: Mention[] }) {
  const field = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState(editor.getState()?.text ?? "");
  const [caret, setCaret] = useState(0);
  const [active, setActive] = useState(0);
  const [mentions, setMentions] = useState<Mention[]>([]);
  const [images, setImages] = useState<Image[]>([]);
  const suggestions = useSuggestions(text.slice(0, caret), info?.commands ?? []);
  const canSend = phase.kind !== "failed" && (text.trim() !== "" || mentions.length + images.length > 0);

  const attach = (more: Mention[]) =>
    setMentions((had) => [...had.filter((one) => !more.some(({ label }) => label === one.label)), ...more]);
  useEffect(() => editor.setState({ text }), [text]);
  useEffect(() => {
    if (!added) return;
    attach(added);
    (document.querySelector<HTMLElement>(".approval") ?? field.current)?.focus();
  }, [added]);

  function write(before: string, after = "") {
    setText(before + after);
    setCaret(before.length);
    setActive(0);
    if (!field.current) return;
    field.current.value = before + after;
    field.current.setSelectionRange(before.length, before.length);
    field.current.focus();
  }

  async function pick({ label, mention }: Suggestion) {
    if (!mention) return write(`${label} `, text.slice(caret));
    write(text.slice(0, caret).replace(TYPED_MENTION, mention.uri ? `${mention.label} ` : ""), text.slice(caret));
    const pinned = await ask("pin", mention);
    if (pinned) attach([pinned.value]);
  }

  async function send(steer: boolean) {
    if (!canSend) return;
    write("");
    setMentions([]);
    setImages([]);
    if (await (text.trim() === `/${COMPACT.name}` ? ask("compact") : ask("send", { text, mentions, images }, steer)))
      return;
    write(text, field.current?.value); // nothing is lost
    attach(mentions);
    setImages((since) => [...images, ...since]);
  }

  function onKeyDown(event: KeyboardEvent) {
    const chosen = suggestions[active];
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
    if (chosen && step !== undefined) setActive((active + step) % suggestions.length);
    else if (chosen && event.key === "Escape") setCaret(0);
    else if (chosen && (isEnter(event) || event.key === "Tab")) void pick(chosen);
    else if (isEnter(event)) void send(busy && !event.altKey);
    else if (busy && event.key === "Escape") void ask("command", "stop");
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  async function onPaste(event: ClipboardEvent) {
    const { files = [], types = [] } = event.clipboardData ?? {};
    if (!files.length || types.some((type) => type === "text/plain")) return;
    event.preventDefault();
    const read = await Promise.all([...files].map(readImage));
    setImages((had) => [...had, ...read.filter((image) => image !== undefined)]);
  }

  const model = info?.model?.replace(/.*[/\\]/, "") ?? "Choose a model";
  return (
    <div class="composer">
      {suggestions.length > 0 && <Suggestions items={suggestions} active={active} pick={pick} />}
      <div class="chips">
        {mentions.map((mention) => (
          <span key={mention.label} class="chip" title={mention.label}>
            <Icon name={MENTION_ICONS[mention.kind]} />
            <span class="clip">{mention.label}</span>
            <IconButton
              icon="close"
              label={`Remove ${mention.label}`}
              onClick={() => setMentions(mentions.filter((other) => other !== mention))}
            />
          </span>
        ))}
        {images.map((image, index) => (
          <span key={index} class="chip">
            <img src={dataUrl(image)} alt="Pasted" />
            <IconButton
              icon="close"
              label="Remove the image"
              onClick={() => setImages(images.filter((other) => other !== image))}
            />
          </span>
        ))}
      </div>
      <textarea
        id="message"
        ref={field}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={suggestions.length ? "suggestions" : undefined}
        aria-activedescendant={suggestions.length ? `suggestion-${active}` : undefined}
        placeholder={
          busy ? "Enter steers, Alt+Enter queues" : info?.plan ? "Describe what to plan" : "Ask, or type @ or /"
        }
        value={text}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          setCaret(currentTarget.selectionStart);
          setActive(0);
        }}
        onClick={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
      <div class="toolbar">
        <IconButton icon="attach" label="Attach" onClick={() => write(text.replace(/(\S)$/, "$1 ").concat("@"))} />
        <button
          type="button"
          class="picker"
          title={`Model: ${info?.model ?? "none"}. Profile: ${info?.profile ?? "auto"}.`}
          onClick={() => ask("command", "pickModel")}
        >
          <span class="clip">{info && info.profile !== "auto" ? `${model} · ${info.profile}` : model}</span>
          <Icon name="chevron-down" />
        </button>
        <button
          type="button"
          class="toggle"
          aria-pressed={info?.plan ?? false}
          title="Plan mode: nothing is written, and only commands that read run"
          onClick={() => ask("setPlan", !info?.plan)}
        >
          {info?.plan && <Icon name="check" />}
          Plan
        </button>
        <span class="gap" />
        {busy && canSend && <IconButton icon="list-ordered" label="Queue (Alt+Enter)" onClick={() => send(false)} />}
        {(!busy || canSend) && (
          <IconButton
            kind="send"
            icon="arrow-up"
            label={busy ? "Steer (Enter)" : "Send"}
            disabled={!canSend}
            onClick={() => send(busy)}
          />
        )}
        {busy && <IconButton kind="stop" icon="debug-stop" label="Stop" onClick={() => ask("command", "stop")} />}
      </div>
    </div>
  );
}
