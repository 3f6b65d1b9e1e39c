/** Pi's own `write` and `edit`, when they touch the journal. Calls on any other file never wait. */

import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { messageOf } from "./binary.ts";
import type { Session } from "./session.ts";

const WAIT_MS = 5000;

export function guardEdits(pi: ExtensionAPI, session: Session): void {
  const underWay = new Map<string, string>();

  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    if ((toolName !== "write" && toolName !== "edit") || !session.isOpen || !session.info) return undefined;
    const path = inJournal(session.info.journal, ctx.cwd, String(input.path), toolName === "edit");
    if (!path) return undefined;
    try {
      const verdict = await session.request<{ block: string | null; note: boolean }>("before_edit", { path }, WAIT_MS);
      if (verdict.note) underWay.set(toolCallId, path);
      return verdict.block ? { block: true, reason: verdict.block } : undefined;
    } catch (error) {
      // The server may yet take the request up, and must not then wait for an edit that never comes.
      underWay.set(toolCallId, path);
      const reason = `This note's present text could not be saved first (${messageOf(error)}).`;
      return { block: true, reason: `${reason} Use \`mycelium ${toolName}\` in the shell instead.` };
    }
  });

  // Unlike tool_result, this also comes when a later handler blocks the call.
  pi.on("tool_execution_end", async ({ toolCallId, isError }) => {
    const path = underWay.get(toolCallId);
    if (!path) return;
    underWay.delete(toolCallId);
    const logged = session.request("after_edit", { path }, WAIT_MS).catch((error) => {
      if (!isError) session.notify(`the change to ${path} is not logged yet: ${messageOf(error)}`, "warning");
    });
    if (!isError) await logged;
  });
}

/** A file tool's `path` argument as Pi reads it. */
export function toolPath(given: string, cwd: string): string {
  if (given.startsWith("file://")) return fileURLToPath(given);
  return resolve(cwd, given.replace(/^~(?=\/|$)/, homedir));
}

/** The file that the call will change, spelled from the journal's path, if it is in the journal. */
function inJournal(journal: string, cwd: string, given: string, mustExist: boolean): string | undefined {
  try {
    const root = followLinks(journal);
    // Where the file is not found as written, `edit` tries the spellings that macOS gives names.
    const respellings = mustExist ? [given.normalize("NFD"), given.replaceAll("'", "’")] : [];
    const paths = [given, ...respellings].map((spelling) => toolPath(spelling, cwd));
    const path = followLinks(paths.find(existsSync) ?? toolPath(given, cwd));
    return path.startsWith(`${root}/`) ? journal + path.slice(root.length) : undefined;
  } catch {
    return undefined; // not a usable path, which the tool will report
  }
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
