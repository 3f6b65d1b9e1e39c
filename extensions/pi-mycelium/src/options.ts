/** The features that are off unless `mycelium config` turns them on. docs/session-protocol.md lists their requests. */

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { PACKAGE_FOLDER } from "./binary.ts";
import type { Subcommand, Subcommands } from "./command.ts";
import { sharePeers } from "./options-peers.ts";
import { Settings } from "./options-settings.ts";
import type { Session } from "./session.ts";

const RECALL = "mycelium-recall";
const REMINDER = "mycelium-reminder";
/** The server gives up on slow work sooner. This is for a server that is stuck. */
const WAIT_MS = 1500;
const PATIENCE_MS = 300_000;
/** Of a long prompt, only the two ends are searched for. */
const END_CHARS = 4000;

/**
 * Called once from the factory; returns subcommands for `/mycelium`. Handlers registered here run after the session
 * has been opened and before it is closed. They must do nothing unless `session.isOpen`, and must not throw.
 */
export function registerOptions(pi: ExtensionAPI, session: Session): Subcommands {
  const settings = new Settings(session);
  pi.on("session_start", () => void settings.refresh());
  pi.on("before_agent_start", () => settings.refresh());
  const peers = sharePeers(pi, session, settings);
  recall(pi, session, settings);
  remind(pi, session, settings);
  capture(pi, session, settings);
  return { setup: settings.subcommand, peers, maintain: maintain(pi, session) };
}

function recall(pi: ExtensionAPI, session: Session, settings: Settings): void {
  pi.on("before_agent_start", async (event, ctx) => {
    if (!settings.isOn("recall") || event.messageType === "custom") return undefined;
    // The branch is the record of what the model was given, through reload, resume and fork alike.
    const seen = ctx.sessionManager
      .getBranch()
      .flatMap((entry) => (entry.type === "custom_message" && entry.customType === RECALL ? entry.details : []));
    const { prompt: whole } = event;
    const ends = whole.length > 2 * END_CHARS ? `${whole.slice(0, END_CHARS)}\n${whole.slice(-END_CHARS)}` : whole;
    const found = await session
      .request<{ text?: string; keys?: string[] }>("recall", { prompt: ends.toWellFormed(), seen }, WAIT_MS)
      .catch(() => undefined);
    if (!found?.text) return undefined;
    return { message: { customType: RECALL, content: found.text, display: false, details: found.keys } };
  });
}

function remind(pi: ExtensionAPI, session: Session, settings: Settings): void {
  async function reminders(prompt: boolean, compacted: boolean) {
    const due = await session
      .request<{ text?: string; notice?: string }>("reminders", { prompt, compacted }, WAIT_MS)
      .catch(() => undefined);
    if (due?.notice) session.notify(due.notice);
    return due?.text ? { customType: REMINDER, content: due.text, display: false } : undefined;
  }

  pi.on("before_agent_start", async (event, ctx) => {
    if (!(settings.isOn("nudge") || settings.isOn("maintenance")) || event.messageType === "custom") return undefined;
    const message = await reminders(true, wasJustCompacted(ctx));
    return message && { message };
  });
  // A long run may be compacted with no prompt to follow. After tool results, a reminder costs no request of its own.
  pi.on("turn_end", async ({ toolResults }, ctx) => {
    if (!settings.isOn("nudge") || !toolResults.length || !wasJustCompacted(ctx)) return;
    const message = await reminders(false, true);
    if (message) pi.sendMessage(message, { deliverAs: "steer" });
  });
}

/** Since the last prompt and the last reminder. */
function wasJustCompacted({ sessionManager }: ExtensionContext): boolean {
  let entry = sessionManager.getLeafEntry();
  while (entry && entry.type !== "compaction") {
    if (entry.type === "message" && entry.message.role === "user") return false;
    if (entry.type === "custom_message" && entry.customType === REMINDER) return false;
    entry = entry.parentId ? sessionManager.getEntry(entry.parentId) : undefined;
  }
  return entry !== undefined;
}

function capture(pi: ExtensionAPI, session: Session, settings: Settings): void {
  // Not waited for: the server finishes what it was sent, and shutdown drains it.
  function send(type: string, { sessionManager }: ExtensionContext): void {
    const file = sessionManager.getSessionFile();
    if (!file || !session.isOpen || !settings.mayBeOn("capture")) return;
    session.send({ type, file, leaf: sessionManager.getLeafId() });
  }
  // Ctrl-C, a kill and an SDK host's dispose() send no shutdown, so the server must know the file beforehand.
  pi.on("turn_start", (_event, ctx) => send("conversation", ctx));
  pi.on("session_compact", (_event, ctx) => send("capture", ctx));
  pi.on("session_shutdown", (_event, ctx) => send("capture", ctx));
}

function maintain(pi: ExtensionAPI, session: Session): Subcommand {
  return {
    description: "Have the agent tidy its notes, starting from doctor's findings",
    async run(_args, ctx) {
      const [skill, findings] = await Promise.all([
        readFile(join(PACKAGE_FOLDER, "skills/mycelium-tidy/SKILL.md"), "utf8"),
        session.request<{ text: string }>("maintain", {}, PATIENCE_MS),
      ]);
      const content = `${skill.replace(/^---\n.*?\n---\n+/s, "")}\n${findings.text}`;
      const message = { customType: "mycelium-maintain", content, display: true };
      pi.sendMessage(message, { triggerTurn: true, deliverAs: "followUp" });
      // Without a terminal, Pi exits as soon as the command returns.
      if (!ctx.hasUI) await ctx.waitForIdle();
    },
  };
}
