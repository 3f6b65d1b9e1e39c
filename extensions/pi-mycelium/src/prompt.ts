/** The `mycelium` section of the system prompt. It keeps its bytes for the whole session, so that prompt caching holds. */

import type { BeforeAgentStartEvent, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "./session.ts";
import { within } from "./waiting.ts";

const WAIT_MS = 5000;
const SLOW =
  "You have a memory that outlasts this session, but its guide did not load in time. " +
  "Run `mycelium prompt` in the shell to read it before you start work.";

export class PromptSection {
  readonly #session: Session;
  #fetched: Promise<string | undefined> = Promise.resolve(undefined);
  #text: Promise<string> | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Ask now, so that the text is there by the first prompt. `earlier` is what a resumed session was last given. */
  fetch(earlier?: string): void {
    this.#text = undefined;
    this.#fetched = this.#session.request<{ text: string }>("prompt", {}, Infinity).then(
      ({ text }) => (earlier && this.#isForSameSession(earlier, text) ? earlier : text),
      () => undefined,
    );
  }

  async addTo(event: BeforeAgentStartEvent): Promise<{ systemPrompt: string } | undefined> {
    this.#text ??= this.#settle();
    return setSection(event, "mycelium", await this.#text);
  }

  async #settle(): Promise<string> {
    const text = await within(WAIT_MS, this.#fetched);
    const { problem } = this.#session;
    if (!problem) return text ?? SLOW;
    return (
      `Persistent memory is UNAVAILABLE in this session: ${problem.replaceAll("<", "‹")}. Carry on without it. ` +
      "If the user asks you to remember or recall something, tell them this, and that `/mycelium reload` tries again."
    );
  }

  /** One line of the text names the agent, the session and the journal. */
  #isForSameSession(earlier: string, fresh: string): boolean {
    const { sessionId, info } = this.#session;
    const identity = fresh.split("\n").find((line) => info && line.includes(sessionId) && line.includes(info.journal));
    return identity !== undefined && earlier.split("\n").includes(identity);
  }
}

/** Returns what the handler must: once an extension has replaced the whole prompt, Pi leaves the sections out. */
export function setSection(event: BeforeAgentStartEvent, name: string, text: string) {
  event.systemPromptOptions.sections[name] = text;
  if (event.systemPromptOptions.forceSystemPrompt === undefined) return undefined;
  return { systemPrompt: `${event.systemPrompt}\n\n<${name}>\n${text}\n</${name}>` };
}

/** The section as Pi last stored it on this branch. */
export function storedSection(ctx: ExtensionContext): string | undefined {
  for (const entry of ctx.sessionManager.getBranch().toReversed()) {
    const stored = entry.type === "message" && entry.message.role === "system" && entry.message.sections?.mycelium;
    if (stored) return /^<mycelium>\n(.*)\n<\/mycelium>$/s.exec(stored)?.[1] ?? stored;
  }
  return undefined;
}
