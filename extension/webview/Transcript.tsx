import type { ComponentChildren } from "preact";
import { memo } from "preact/compat";
import { CompactionCard, FilesCard, GuardCard, Memory, Note, Notice, StopCard, SwitchCard, UndoNote } from "./cards";
import type { Conversation, Item } from "./conversation";
import { ReplyMessage, UserMessage } from "./messages";
import { useScrolling } from "./scrolling";
import { ToolCard } from "./ToolCard";
import { Button, IconButton } from "./widgets";

interface RowProps {
  content: Item["content"];
  isLast: boolean;
  undone?: string[];
  undoable?: number;
}

const Row = memo(({ content, isLast, undone = [], undoable }: RowProps) => {
  switch (content.type) {
    case "user_message":
      return <UserMessage message={content} />;
    case "reply":
      return <ReplyMessage reply={content} />;
    case "call":
      return <ToolCard call={content} />;
    case "guard_acted":
      return <GuardCard acted={content} />;
    case "model_switched":
      return <SwitchCard switched={content} />;
    case "compacted":
      return <CompactionCard compacted={content} />;
    case "memory_written":
      return <Memory memory={content} />;
    case "files_changed":
      return <FilesCard changed={content} undone={undone} />;
    case "undone":
      return <UndoNote undone={content} isLast={isLast} />;
    case "turn_ended":
      return <StopCard ended={content} isLast={isLast} undoable={undoable} />;
    case "check_ran":
      return content.check.passed ? <Note icon="pass" text={`The check passed: ${content.check.command}`} /> : null;
    case "notice":
      return <Notice notice={content} />;
  }
});

export function Transcript({
  conversation,
  busy,
  children,
}: {
  conversation: Conversation;
  busy: boolean;
  children: ComponentChildren;
}) {
  const { items } = conversation;
  const { scroller, start, held, follow, showEarlier, onScroll } = useScrolling(conversation);
  const lastMessage = items.findLast(({ content }) => content.type === "user_message");

  function extras({ content, seq }: Item, index: number) {
    if (content.type === "files_changed") return { isLast: false, undone: conversation.undone(content.turn) };
    if (content.type !== "turn_ended") return { isLast: content.type === "undone" && index === items.length - 1 };
    const before = items[index - 1]?.content;
    const changed = before?.type === "files_changed" && conversation.undone(before.turn).length < before.files.length;
    const isLast =
      !busy &&
      seq >= (lastMessage?.seq ?? 0) &&
      !items.slice(index + 1).some((later) => later.content.type === "turn_ended");
    return { isLast, undoable: changed ? before.turn : undefined };
  }

  return (
    <div class="transcript">
      <div class={held ? "scroller held" : "scroller"} ref={scroller} onScroll={onScroll}>
        <div class="items" role="log" aria-label="Conversation" aria-live="off">
          {(start > 0 || conversation.more) && (
            <div class="earlier">
              <Button kind="link" onClick={showEarlier}>
                Show earlier messages
              </Button>
            </div>
          )}
          {items.slice(start).map((item, offset) => (
            <Row key={item.key} content={item.content} {...extras(item, start + offset)} />
          ))}
          {children}
        </div>
      </div>
      {held && <IconButton kind="to-end" icon="arrow-down" label="Go to the end" onClick={follow} />}
    </div>
  );
}
