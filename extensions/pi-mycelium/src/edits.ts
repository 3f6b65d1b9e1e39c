/** Pi's own `write` and `edit`, when they touch the journal. Calls on any other file never wait. */

import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { messageOf } from "./binary.ts";
import type { Session } from "./session.ts";

const WAIT_MS = 5000;
/** What the paths of the global journal and of every project's have in common. */
const USUAL_FOLDER = "/pi-mycelium/journal/";

interface Verdict {
  block: string | null;
  note: boolean;
}

/** Calls that overlap on one file count as one edit, or each would take the other's change for a hand edit. */
interface Edit {
  path: string;
  calls: Set<string>;
  verdict: Promise<Verdict>;
}

export function guardEdits(pi: ExtensionAPI, session: Session): void {
  const underWay = new Map<string, Edit>();

  function begin(path: string, toolName: string): Edit {
    const verdict = session.request<Verdict>("before_edit", { path }, WAIT_MS).catch((error) => {
      if (session.problem) return { block: null, note: false }; // it turned out that there is no memory to guard
      const reason = `This note's present text could not be saved first (${messageOf(error)}).`;
      // The server may yet take the request up, and must then hear that the edit is over.
      return { block: `${reason} Use \`mycelium ${toolName}\` in the shell instead.`, note: true };
    });
    return { path, calls: new Set(), verdict };
  }

  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    if ((toolName !== "write" && toolName !== "edit") || !session.isOpen || session.problem) return undefined;
    const path = inJournal(session, ctx.cwd, String(input.path), toolName === "edit");
    if (!path) return undefined;
    const edit = underWay.get(path) ?? begin(path, toolName);
    underWay.set(path, edit);
    edit.calls.add(toolCallId);
    const { block } = await edit.verdict;
    return block ? { block: true, reason: block } : undefined;
  });

  // Unlike tool_result, this also comes when a handler blocks the call.
  pi.on("tool_execution_end", async ({ toolCallId }) => {
    const edit = [...underWay.values()].find(({ calls }) => calls.delete(toolCallId));
    if (!edit || edit.calls.size) return;
    const { path } = edit;
    underWay.delete(path);
    const { block, note } = await edit.verdict;
    if (!note) return;
    const logged = session.request("after_edit", { path }, WAIT_MS).catch((error) => {
      if (!block) session.notify(`the change to ${path} is not logged yet: ${messageOf(error)}`, "warning");
    });
    if (!block) await logged;
  });

  // A call that was cut off must not stand in for the next one.
  pi.on("turn_end", () => underWay.clear());
}

/** A file tool's `path` argument as Pi reads it. */
export function toolPath(given: string, cwd: string): string {
  if (given.startsWith("file://")) return fileURLToPath(given);
  return resolve(cwd, given.replace(/^~(?=\/|$)/, homedir));
}

/** The file that the call will change, if it is in the journal. Until the server has named that, if it may be. */
function inJournal({ mount }: Session, cwd: string, given: string, mustExist: boolean): string | undefined {
  try {
    const written = toolPath(given, cwd);
    const others = mustExist ? spellings(given.startsWith("file://") ? written : given) : [];
    const named = others.map((spelling) => toolPath(spelling, cwd)).find(existsSync) ?? written;
    const path = followLinks(named);
    if (mount) return path.startsWith(`${followLinks(toolPath(mount, cwd))}/`) ? path : undefined;
    return [named, path].some((each) => each.includes(USUAL_FOLDER)) ? path : undefined;
  } catch {
    return undefined; // not a usable path, which the tool will report
  }
}

/** Those that `edit` tries, in its order, since macOS spells names otherwise than a model types them. */
function spellings(path: string): string[] {
  return [path, path.replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ")].flatMap((each) => {
    const forms = [each, each.normalize("NFD")];
    const curly = forms.map((form) => form.replaceAll("'", "’"));
    return [each, each.replace(/ (?=[AP]M\.)/gi, "\u202f"), ...forms, ...curly];
  });
}

/** Like realpath, but the file, or the target of a link, need not exist yet. */
function followLinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    const folder = followLinks(dirname(path));
    const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? followLinks(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
  }
}
