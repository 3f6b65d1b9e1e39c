/** Mycelium for Pi: Pi's events in, session server requests out. It registers no tools. */

import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";
import { PACKAGE_FOLDER } from "./binary.ts";
import { journalSubcommands, registerCommand, type Subcommand } from "./command.ts";
import { guardEdits } from "./edits.ts";
import { Activity, type EventSink } from "./events.ts";
import { registerOptions } from "./options.ts";
import { PromptSection, storedSection } from "./prompt.ts";
import { type Choices, Session } from "./session.ts";

export type { ActivityEvent, ActivityOp, ActivityPayload } from "./events.ts";

export interface MyceliumOptions extends Choices {
  /** Gets each portable event as it is logged. It is not waited for, and cannot fail the session. */
  onEvent?: EventSink | undefined;
}

// Copies of the extension recognise each other by these descriptions of their command.
const INSTALLED = "Show the agent's memory: journal, health and recent changes";
const EMBEDDED = `${INSTALLED} (set up by the host)`;
const DISPOSAL_CHECK_MS = 1000;

/** The extension as Pi loads it from a package. */
export default function mycelium(pi: ExtensionAPI): void {
  attach(pi, undefined);
}

/** The extension for a program that embeds Pi. It leaves `process.env` alone, and one may serve many sessions. */
export function createMyceliumExtension(options: MyceliumOptions = {}): (pi: ExtensionAPI) => void {
  return (pi) => attach(pi, options);
}

function attach(pi: ExtensionAPI, embedded: MyceliumOptions | undefined): void {
  const session = new Session(embedded ?? {}, !embedded && process.env.PI_CODING_AGENT === "true");
  const activity = new Activity(session, embedded?.onEvent);
  const section = new PromptSection(session);
  let begun = false;
  let disposalCheck: NodeJS.Timeout | undefined;

  // A host that never calls bindExtensions sends no session_start, so whatever comes first begins the session.
  function begin(ctx: ExtensionContext, reason: SessionStartEvent["reason"] = "startup"): void {
    if (begun) return;
    begun = true;
    const scope = embedded ? "user" : installScope(pi);
    if (!scope) return;
    session.open(ctx, scope);
    section.fetch(storedSection(ctx));
    activity.started(reason, ctx);
    // Nor does session.dispose() send session_shutdown. Without this, each such session would leave a server running.
    disposalCheck = setInterval(() => isDisposed(ctx) && end("disposed"), DISPOSAL_CHECK_MS).unref();
  }

  function end(reason: string): Promise<void> {
    clearInterval(disposalCheck);
    activity.stopped(reason);
    return session.close();
  }

  const reload: Subcommand = {
    description: "Find the program and the journal again, and refresh the prompt",
    async run(_args, ctx) {
      await session.close();
      session.open(ctx);
      section.fetch();
      activity.started("reload", ctx);
      await session.request("flush", {}, 10_000);
      session.notify(`Memory reloaded from ${session.info?.journal}`);
    },
  };

  pi.on("session_start", (event, ctx) => begin(ctx, event.reason));
  pi.on("before_agent_start", (event, ctx) => {
    begin(ctx);
    return session.isOpen ? section.addTo(event) : undefined;
  });
  pi.on("agent_start", (_event, ctx) => begin(ctx));
  pi.on("tool_call", ({ toolName, input }) => {
    if (toolName === "bash" && typeof input.command === "string") input.command = session.shell.wrap(input.command);
  });
  guardEdits(pi, session);
  activity.follow(pi);
  const subcommands = { ...journalSubcommands(session), reload, ...registerOptions(pi, session) };
  registerCommand(pi, embedded ? EMBEDDED : INSTALLED, session, subcommands, begin);
  pi.on("session_shutdown", (event) => end(event.reason));
}

/** How Pi loaded this copy. Undefined if another should serve instead: a host's, then `-e`, project, user. */
function installScope(pi: ExtensionAPI): string | undefined {
  const commands = pi.getCommands().filter((command) => command.source === "extension");
  if (commands.some((command) => command.description === EMBEDDED)) return undefined;
  const copies = commands.filter((command) => command.description === INSTALLED).map((command) => command.sourceInfo);
  const [best] = ["temporary", "project", "user"].flatMap((scope) => copies.filter((copy) => copy.scope === scope));
  // Passed to the SDK as a factory, we have no file, and no project asked for a journal.
  if (!best || best.path.startsWith("<")) return "user";
  const isOurs = copies.length === 1 || resolve(realpathSync(best.path), "../..") === realpathSync(PACKAGE_FOLDER);
  return isOurs ? best.scope : undefined;
}

function isDisposed(ctx: ExtensionContext): boolean {
  try {
    ctx.isIdle();
    return false;
  } catch {
    return true;
  }
}
