/** `/mycelium`: the journal for the person at the keyboard. Nothing shown here reaches the model. */

import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { messageOf, type Output } from "./binary.ts";
import type { Session } from "./session.ts";

const SHOWN_LINES = 200;
const SCOPES = { project: "this project's", global: "global", mount: "chosen by MYCELIUM_MOUNT or the host" };

export interface Subcommand {
  description: string;
  /** `args` is the rest of the line. What this throws is shown to the user. */
  run(args: string, ctx: ExtensionCommandContext): Promise<void> | void;
}

export type Subcommands = Record<string, Subcommand>;

export function journalSubcommands(session: Session): Subcommands {
  const show = async (args: string[]) => session.notify(shown(await session.run(args, { timeoutMs: 300_000 })));
  return {
    search: {
      description: "Find the passages that best match a query",
      run(query) {
        if (!query) throw new Error("say what to look for, as in `/mycelium search release steps`");
        return show(["search", "--", query]);
      },
    },
    history: {
      description: "Show who changed what, when and why",
      run(line) {
        const args = words(line);
        if (args.some((arg) => /^(--follow|-[a-z]*f)/.test(arg))) throw new Error("run --follow in a shell instead");
        return show(["history", ...args]);
      },
    },
    doctor: { description: "Check the journal's health", run: (line) => show(["doctor", ...words(line)]) },
  };
}

export function registerCommand(
  pi: ExtensionAPI,
  description: string,
  session: Session,
  subcommands: Subcommands,
  begin: (ctx: ExtensionCommandContext) => void,
): void {
  const names = Object.keys(subcommands);
  pi.registerCommand("mycelium", {
    description,
    getArgumentCompletions(typed) {
      // Offering a name that is already complete would make Enter accept it rather than run it.
      const offered = names.filter((name) => name.startsWith(typed) && name !== typed);
      return offered.map((name) => ({ value: name, label: name, description: subcommands[name]?.description }));
    },
    async handler(line, ctx) {
      begin(ctx);
      if (!session.isOpen) return ctx.ui.notify("Another copy of pi-mycelium serves this session; use its command.");
      const [, name = "", args = ""] = /^(\S*)\s*(.*)$/s.exec(line.trim()) ?? [];
      try {
        if (name && !names.includes(name)) throw new Error(`no subcommand ${name}; try ${names.join(", ")}`);
        // This lets the server start, and brings the log up to date.
        await session.request("flush", {}, 5000).catch(() => {});
        if (session.problem && name !== "reload") throw new Error(`${session.problem}; then \`/mycelium reload\``);
        if (name) await subcommands[name]?.run(args, ctx);
        else session.notify(await overview(session, names));
      } catch (error) {
        session.notify(messageOf(error), "error");
      }
    },
  });
}

async function overview(session: Session, names: string[]): Promise<string> {
  const [health, recent] = await Promise.all([session.run(["doctor"]), session.run(["history", "--limit", "5"])]);
  const { info } = session;
  return [
    `Journal  ${info ? `${info.journal} (${SCOPES[info.scope]})` : "still opening"}`,
    `Agent    ${session.agentId}, session ${session.sessionId}`,
    `Health   ${health.code === 0 ? "good" : "needs attention: see /mycelium doctor"}`,
    "",
    "Recent changes",
    shown({ ...recent, stderr: recent.stdout ? "" : recent.stderr }),
    "",
    `/mycelium ${names.join(" | ")}`,
  ].join("\n");
}

function shown({ stdout, stderr }: Output): string {
  const lines = stdout.trimEnd().split("\n");
  const leftOut = lines.splice(SHOWN_LINES).length;
  if (leftOut) lines.push(`${leftOut} more lines; run the command in a shell to see them all`);
  return [...lines, stderr].join("\n").trim();
}

/** Split at spaces, except within quotes. No shell is involved. */
function words(line: string): string[] {
  return [...line.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map((match) => match[1] ?? match[2] ?? match[0]);
}
