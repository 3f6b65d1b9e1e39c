/** The `peers` option: the working folder's memory in the system prompt, another project's in a tool's result. */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Subcommand } from "./command.ts";
import { toolPath } from "./edits.ts";
import type { Settings } from "./options-settings.ts";
import { setSection } from "./prompt.ts";
import type { Session } from "./session.ts";

const NAME = "mycelium-peers";
const FILE_TOOLS = new Set(["read", "write", "edit", "ls", "grep", "find"]);
const WAIT_MS = 2000;

interface Loaded {
  project: string;
  chars: number;
  labels: string[];
}

type Answer = Loaded & { text: string };

export function sharePeers(pi: ExtensionAPI, session: Session, settings: Settings): Subcommand {
  let working: Answer | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  /** Asked once, so that the system prompt keeps its bytes. */
  async function workingFolder(): Promise<Answer | undefined> {
    working ??= await session.request<Answer>("peers", {}, WAIT_MS).catch(() => undefined);
    return working;
  }

  /** Those that the model can still see. A project whose text was compacted away is given again when next touched. */
  function loaded(ctx: ExtensionContext): Loaded[] {
    const touched = ctx.sessionManager
      .buildContextEntries()
      .flatMap((entry) => (entry.type === "custom" && entry.customType === NAME ? [entry.data as Loaded] : []));
    return working ? [withoutText(working), ...touched] : touched;
  }

  async function load(given: string, ctx: ExtensionContext): Promise<string> {
    if (!(await workingFolder())) return "";
    const path = toolPath(given, ctx.cwd).toWellFormed();
    const found = await session.request<Answer>("peers", { path, loaded: loaded(ctx) }, WAIT_MS);
    if (found.text) pi.appendEntry(NAME, withoutText(found));
    return found.text;
  }

  pi.on("before_agent_start", async (event) => {
    if (!settings.isOn("peers")) working = undefined;
    const text = settings.isOn("peers") && (await workingFolder())?.text;
    // Pi puts the tags around a section itself.
    return text ? setSection(event, NAME, text.split("\n").slice(1, -1).join("\n")) : undefined;
  });

  pi.on("tool_result", async ({ toolName, input: { path }, content, structuredContent, parentToolCallId }, ctx) => {
    if (parentToolCallId) return undefined; // the result goes to another tool's script, not to the model
    if (!settings.isOn("peers") || !FILE_TOOLS.has(toolName) || typeof path !== "string") return undefined;
    // Calls run in parallel, and each must see what the one before it loaded.
    const turn = queue.then(() => load(path, ctx)).catch(() => "");
    queue = turn;
    const text = await turn;
    return text ? { content: [...content, { type: "text", text: `\n\n${text}` }], structuredContent } : undefined;
  });

  return {
    description: "List what is loaded from Claude Code's and Codex's memory",
    async run(_args, ctx) {
      await settings.refresh();
      if (!settings.isOn("peers")) return session.notify("The option is off; `/mycelium setup peers on` turns it on.");
      await workingFolder();
      const lines = loaded(ctx).flatMap(({ project, chars, labels }) => {
        if (!labels.length) return `${project}: ${chars ? "no room left" : "nothing remembered"}`;
        return [`${project} (${chars.toLocaleString("en")} characters)`, ...labels.map((label) => `  ${label}`)];
      });
      session.notify(lines.join("\n"));
    },
  };
}

function withoutText({ project, chars, labels }: Loaded): Loaded {
  return { project, chars, labels };
}
