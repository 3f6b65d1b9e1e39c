/** One `mycelium serve` child, spoken to as docs/session-protocol.md describes. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { explainFailure, misfit, type Place } from "./binary.ts";

/** What a server that has stopped reading may cost in memory. Past it, events are dropped. */
const BACKLOG_EVENTS = 20_000;

export interface Ready {
  version: string;
  journal: string;
  scope: "mount" | "project" | "global";
  notices: string[];
  bin: string;
  socket: string | null;
}

export interface Listener {
  ready(ready: Ready): void;
  notice(message: string): void;
  /** Called once, unless the server was closed first. `undelivered` never reached it, so is safe to send again. */
  ended(reason: string, undelivered: object[]): void;
}

export class Server {
  ready: Ready | undefined;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #binary: string;
  readonly #listener: Listener;
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #undelivered = new Set<object>();
  #lastId = 0;
  #ended = false;
  #closed = false;

  constructor(binary: string, scope: string, place: Place, listener: Listener) {
    this.#binary = binary;
    this.#listener = listener;
    // In a process group of its own, so that Ctrl-C cannot stop it before it has logged what it was sent.
    const child = spawn(binary, ["serve", "--scope", scope], { ...place, detached: true });
    this.#child = child;
    let complaint = "";
    child.on("error", (error) => {
      complaint = error.message;
    });
    child.on("close", async (code, signal) => {
      const lines = complaint.trim().split("\n");
      const telling = lines.findLast((line) => line.startsWith("mycelium: ")) ?? lines.at(-1);
      const said = telling?.slice(0, 200) || signal || `exit ${code}`;
      if (this.ready || this.#ended || this.#closed) this.#end(`the session server stopped (${said})`);
      else this.#end(await explainFailure(binary, said, place));
    });
    // Its own children may hold the pipes open for a while, and "close" waits for the pipes.
    child.on("exit", () => setTimeout(() => this.#dropPipes(), 50).unref());
    child.stderr.setEncoding("utf8").on("data", (text) => {
      complaint = (complaint + text).slice(-4000);
    });
    let partial = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = text.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) this.#receive(line);
    });
    // A host that never says goodbye must still be able to exit; the server ends when its stdin does.
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).on("error", () => {}).unref();
  }

  send(event: object): void {
    if (this.#undelivered.size >= BACKLOG_EVENTS) return;
    this.#undelivered.add(event);
    this.#write(event, () => this.#undelivered.delete(event));
  }

  /** With an infinite timeout, the request does not keep the process alive. */
  async request(type: string, fields: object, timeoutMs: number): Promise<unknown> {
    const id = ++this.#lastId;
    const answer = Promise.withResolvers<unknown>();
    const giveUp = () => answer.reject(new Error(`no answer in ${timeoutMs / 1000} s`));
    const timer = Number.isFinite(timeoutMs) ? setTimeout(giveUp, timeoutMs) : undefined;
    this.#waiting.set(id, answer);
    this.#write({ ...fields, type, id });
    try {
      return await answer.promise;
    } finally {
      clearTimeout(timer);
      this.#waiting.delete(id);
    }
  }

  /** Wait briefly for the events to be durable. A server that needs longer finishes by itself. */
  async close(timeoutMs: number): Promise<void> {
    this.#closed = true;
    const flushed = this.request("flush", {}, timeoutMs).catch(() => {});
    this.#child.stdin.end();
    await flushed;
    this.#end("the session has ended");
  }

  #write(message: object, delivered?: () => void): void {
    const { stdin } = this.#child;
    if (stdin.writable) stdin.write(`${JSON.stringify(message)}\n`, (error) => error || delivered?.());
  }

  #receive(line: string): void {
    if (this.#ended) return;
    try {
      const message = JSON.parse(line);
      const answer = this.#waiting.get(message.id);
      if (message.type === "ready") this.#greet(message);
      else if (message.type === "error") this.#end(String(message.message));
      else if (message.type === "notice") this.#listener.notice(String(message.message));
      else if ("error" in message) answer?.reject(new Error(message.error));
      else answer?.resolve(message.result);
    } catch {
      // Not the protocol: a wrapper script's own output, say.
    }
  }

  #greet(ready: Ready): void {
    const problem = misfit(this.#binary, String(ready.version));
    if (problem) this.#end(problem);
    else if (!this.#closed) {
      this.ready = ready;
      this.#listener.ready(ready);
    }
  }

  #end(reason: string): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#dropPipes();
    if (!this.#closed) this.#listener.ended(reason, [...this.#undelivered]);
    for (const answer of this.#waiting.values()) answer.reject(new Error(reason));
  }

  #dropPipes(): void {
    for (const pipe of this.#child.stdio ?? []) pipe?.destroy();
  }
}
