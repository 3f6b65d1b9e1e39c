/** Pi's events as portable activity events: metadata, never content. See docs/portable-activity-events.md. */

import type { ExtensionAPI, ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";
import { VERSION } from "./binary.ts";
import type { Session } from "./session.ts";

const LABEL_CHARS = 200;

export type ActivityOp =
  | `session_${SessionStartEvent["reason"] | "shutdown"}`
  | `${"turn" | "tool"}_${"start" | "end"}`
  | "compaction"
  | "context_checkpoint";

interface Amounts {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

export interface ActivityPayload {
  harness: string;
  adapter_version: string;
  seq: number;
  reason?: string;
  turn_index?: number;
  tool_call_id?: string;
  tool_name?: string;
  is_error?: boolean;
  exit_code?: number;
  duration_ms?: number;
  output_chars?: number;
  message_count?: number;
  role_counts?: Record<string, number>;
  fingerprint?: string;
  suppressed_duplicates?: number;
  tokens_before?: number;
  provider?: string;
  model?: string;
  stop_reason?: string;
  usage?: Amounts & { total_tokens: number };
  cost?: Amounts & { total: number };
}

/** Shaped like its line in the log. */
export interface ActivityEvent {
  ts: string;
  agent_id: string;
  session_id: string;
  op: ActivityOp;
  payload: ActivityPayload;
}

export type EventSink = (event: ActivityEvent) => unknown;
type Details = Omit<ActivityPayload, "harness" | "adapter_version" | "seq">;

export class Activity {
  readonly #session: Session;
  readonly #sink: EventSink | undefined;
  #sinkFailed = false;
  #seq = 0;
  #turn: number | undefined;
  #turnStarted = 0;
  #fingerprint = "";
  #suppressed = 0;

  constructor(session: Session, sink: EventSink | undefined) {
    this.#session = session;
    this.#sink = sink;
  }

  started(reason: SessionStartEvent["reason"], ctx: ExtensionContext): void {
    this.#log(`session_${reason === "startup" ? launchReason(ctx) : reason}`, modelOf(ctx));
  }

  stopped(reason: string): void {
    this.#log("session_shutdown", { reason, suppressed_duplicates: this.#takeSuppressed() });
  }

  follow(pi: ExtensionAPI): void {
    pi.on("turn_start", ({ turnIndex }, ctx) => {
      this.#turn = turnIndex;
      this.#turnStarted = performance.now();
      this.#log("turn_start", { turn_index: turnIndex, ...modelOf(ctx) });
    });
    pi.on("turn_end", ({ turnIndex, message }) => {
      const turn = { turn_index: turnIndex, duration_ms: Math.round(performance.now() - this.#turnStarted) };
      if (message.role !== "assistant") return this.#log("turn_end", turn);
      const { usage } = message;
      this.#log("turn_end", {
        ...turn,
        provider: message.provider,
        model: message.model,
        stop_reason: message.stopReason,
        usage: usage && { ...amounts(usage), total_tokens: usage.totalTokens },
        cost: usage?.cost && { ...amounts(usage.cost), total: usage.cost.total },
      });
    });
    pi.on("tool_execution_start", (event) => this.#log("tool_start", this.#call(event)));
    pi.on("tool_execution_end", (event) => {
      const parts: { text?: string }[] = Array.isArray(event.result?.content) ? event.result.content : [];
      const exitCode = event.result?.structuredContent?.exit_code;
      this.#log("tool_end", {
        ...this.#call(event),
        is_error: event.isError,
        exit_code: Number.isInteger(exitCode) ? exitCode : undefined,
        duration_ms: event.durationMs && Math.round(event.durationMs),
        output_chars: parts.reduce((sum, part) => sum + (part.text?.length ?? 0), 0),
      });
    });
    pi.on("session_compact", ({ reason, compactionEntry }) => {
      this.#log("compaction", { reason, tokens_before: compactionEntry.tokensBefore });
    });
    pi.on("context", ({ messages }) => this.#checkpoint(messages));
  }

  #call({ toolCallId, toolName }: { toolCallId: string; toolName: string }): Details {
    return { turn_index: this.#turn, tool_call_id: label(toolCallId), tool_name: label(toolName) };
  }

  #checkpoint(messages: { role: string; timestamp?: number }[]): void {
    const roles: Record<string, number> = {};
    for (const { role } of messages) roles[role] = (roles[role] ?? 0) + 1;
    // Messages do not change once made, so how many there are and when the ends were made tell two contexts apart.
    const fingerprint = [messages.length, messages[0]?.timestamp, messages.at(-1)?.timestamp]
      .map((number) => (number ?? 0).toString(36))
      .join("-");
    if (fingerprint === this.#fingerprint) {
      this.#suppressed++;
      return;
    }
    this.#fingerprint = fingerprint;
    this.#log("context_checkpoint", {
      turn_index: this.#turn,
      message_count: messages.length,
      role_counts: Object.fromEntries(Object.entries(roles).map(([role, count]) => [snakeCase(role), count])),
      fingerprint,
      suppressed_duplicates: this.#takeSuppressed(),
    });
  }

  #takeSuppressed(): number | undefined {
    const count = this.#suppressed;
    this.#suppressed = 0;
    return count || undefined;
  }

  #log(op: ActivityOp, details: Details): void {
    const session = this.#session;
    if (!session.isOpen) return;
    const known = Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined));
    const payload = { harness: "pi", adapter_version: VERSION, seq: ++this.#seq, ...known };
    session.send({ type: "event", op, payload });
    if (!this.#sink) return;
    const ts = new Date().toISOString();
    void this.#tellHost({ ts, agent_id: session.agentId, session_id: session.sessionId, op, payload });
  }

  async #tellHost(event: ActivityEvent): Promise<void> {
    try {
      await this.#sink?.(event);
    } catch (error) {
      if (!this.#sinkFailed) this.#session.notify(`onEvent failed, perhaps not for the last time: ${error}`, "warning");
      this.#sinkFailed = true;
    }
  }
}

/** Pi says "startup" for `--continue` and `--fork` too. A fork that is resumed has messages newer than its header. */
function launchReason(ctx: ExtensionContext): "startup" | "resume" | "fork" {
  const last = ctx.sessionManager.getEntries().findLast((entry) => entry.type === "message");
  const header = ctx.sessionManager.getHeader();
  if (!last) return "startup";
  return header?.parentSession && last.timestamp < header.timestamp ? "fork" : "resume";
}

function modelOf({ model }: ExtensionContext): Details {
  return { provider: model?.provider, model: model?.id };
}

function amounts(from: { input: number; output: number; cacheRead: number; cacheWrite: number }): Amounts {
  return { input: from.input, output: from.output, cache_read: from.cacheRead, cache_write: from.cacheWrite };
}

/** The model makes up call ids and can make up tool names, of any length. */
function label(text: string): string {
  return String(text).slice(0, LABEL_CHARS).toWellFormed();
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}
