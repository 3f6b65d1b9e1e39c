/** One Pi session's link to its journal: the server, restarted when it dies, and what the shell and the user are told. */

import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { findBinary, messageOf, type Output, type Place, runProgram } from "./binary.ts";
import {
  FOUND_MOUNT,
  ShellEnvironment,
  usersAgentId,
  usersMount,
  type Variables,
  withVariables,
} from "./environment.ts";
import { type Ready, Server } from "./server.ts";

const DRAIN_MS = 2000;
/** A server that keeps dying is started at most this many times in this long. */
const STARTS = { count: 5, withinMs: 60_000 };

export type Level = "info" | "warning" | "error";

export interface Choices {
  /** The journal's folder. By default MYCELIUM_MOUNT, else the approved project journal, else the global one. */
  mount?: string | undefined;
  /** Whose name changes are logged under. By default MYCELIUM_AGENT_ID, else `pi-agent`. */
  agentId?: string | undefined;
  /** The `mycelium` program. By default MYCELIUM_BIN, else the bundled one, else the one on PATH. */
  binary?: string | undefined;
}

export class Session {
  agentId = "";
  sessionId = "";
  /** What the first server said. The session keeps that journal until it is opened again. */
  info: Ready | undefined;
  /** Why there is no memory in this session, if there is none. */
  problem: string | undefined;
  readonly shell: ShellEnvironment;
  readonly #choices: Choices;
  #ctx: ExtensionContext | undefined;
  #cwd = "";
  #scope = "user";
  #binary: string | undefined;
  #server: Server | undefined;
  #starts: number[] = [];

  constructor(choices: Choices, ownsProcess: boolean) {
    this.#choices = choices;
    this.shell = new ShellEnvironment(ownsProcess);
  }

  get isOpen(): boolean {
    return this.#ctx !== undefined;
  }

  /** The journal's folder, if the server has named it or somebody chose it. */
  get mount(): string | undefined {
    return this.info?.journal ?? (this.#choices.mount || usersMount());
  }

  /** Starts the server and does not wait for it. */
  open(ctx: ExtensionContext, scope = this.#scope): void {
    this.#ctx = ctx;
    this.#cwd = ctx.cwd;
    this.#scope = scope;
    this.agentId = this.#choices.agentId || usersAgentId() || "pi-agent";
    this.sessionId = ctx.sessionManager.getSessionId() || this.sessionId || `pi-auto-${crypto.randomUUID()}`;
    this.info = this.problem = this.#binary = undefined;
    this.#starts = [];
    this.#running();
  }

  async close(): Promise<void> {
    const server = this.#server;
    this.#ctx = this.#server = undefined;
    this.shell.clear();
    await server?.close(DRAIN_MS);
  }

  send(event: object): void {
    this.#running()?.send(event);
  }

  /** Ask the server. Rejects if it refuses, is not there, or takes longer than `timeoutMs`. */
  async request<Result>(type: string, fields: object, timeoutMs: number): Promise<Result> {
    const server = this.#running();
    if (!server) throw new Error(this.problem ?? "the session server is not running");
    return (await server.request(type, fields, timeoutMs)) as Result;
  }

  /** Run a `mycelium` command on this session's journal, under its identity. Never rejects. */
  async run(args: string[], { stdin = "", timeoutMs = 60_000 } = {}): Promise<Output> {
    if (!this.#binary) return { code: null, stdout: "", stderr: this.problem ?? "the session has not started" };
    return runProgram(this.#binary, args, this.#place(), timeoutMs, stdin);
  }

  /** Tell the user, not the model. Never throws. */
  notify(message: string, level: Level = "info"): void {
    const text = printable(level === "info" ? message : `mycelium: ${message}`);
    this.#withContext((ctx) => (ctx.hasUI ? ctx.ui.notify(text, level) : console.error(text)));
  }

  #running(): Server | undefined {
    if (this.#server || this.problem || !this.isOpen) return this.#server;
    this.#starts = this.#starts.filter((time) => performance.now() - time < STARTS.withinMs);
    if (this.#starts.length >= STARTS.count) return undefined;
    this.#starts.push(performance.now());
    try {
      if (!this.info && !existsSync(this.#cwd)) throw new Error(`the folder ${this.#cwd} is gone; start Pi in another`);
      this.#binary = findBinary(this.#choices.binary || process.env.MYCELIUM_BIN);
      // A restart is given its journal, and must not create or approve another.
      this.#server = new Server(this.#binary, this.info ? "user" : this.#scope, this.#place(), {
        ready: (ready) => this.#ready(ready),
        notice: (message) => this.notify(message, "warning"),
        ended: (reason, undelivered) => this.#ended(reason, undelivered),
      });
      this.#publish();
    } catch (error) {
      this.#ended(messageOf(error));
    }
    return this.#server;
  }

  #ready(ready: Ready): void {
    if (!this.info) for (const notice of ready.notices) this.notify(notice, "warning");
    this.info ??= ready;
    this.#publish();
  }

  #ended(reason: string, undelivered: object[] = []): void {
    this.#server = undefined;
    if (!this.info) {
      this.problem = reason;
      this.notify(`memory is unavailable: ${reason}`, "warning");
    } else if (this.#starts.length >= STARTS.count) {
      this.notify(`${reason}; commands still work, but activity is not logged until it restarts`, "warning");
    }
    this.#publish();
    for (const event of undelivered) this.send(event);
  }

  #publish(): void {
    this.shell.set(this.#variables());
    const state = this.problem ? "unavailable" : this.info?.scope;
    this.#withContext((ctx) => {
      if (!state || !ctx.hasUI) return;
      const text = `memory: ${state === "mount" ? printable(basename(this.info?.journal ?? "")) : state}`;
      ctx.ui.setStatus("mycelium", ctx.mode === "tui" ? ctx.ui.theme.fg(this.problem ? "warning" : "dim", text) : text);
    });
  }

  #variables(): Variables {
    const live = this.#server?.ready;
    const found = this.info?.scope === "mount" ? undefined : this.info?.journal;
    return {
      values: {
        MYCELIUM_MOUNT: this.mount,
        [FOUND_MOUNT]: found,
        MYCELIUM_AGENT_ID: this.agentId,
        MYCELIUM_SESSION_ID: this.sessionId,
        MYCELIUM_SOCKET: live?.socket ?? undefined,
      },
      pathFirst: live?.bin,
      // So that the command is found while no server is up.
      pathLast: this.#binary && !this.problem ? dirname(this.#binary) : undefined,
    };
  }

  #place(): Place {
    // The agent may have removed its own worktree.
    return { cwd: existsSync(this.#cwd) ? this.#cwd : "/", env: withVariables(this.#variables()) };
  }

  #withContext(use: (ctx: ExtensionContext) => void): void {
    try {
      if (this.#ctx) use(this.#ctx);
    } catch {
      // A context throws once its session is disposed of, and then there is nobody to tell.
    }
  }
}

/** Text from notes and paths must not be able to drive the terminal. */
function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]/gu, (control) => {
    return `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`;
  });
}
