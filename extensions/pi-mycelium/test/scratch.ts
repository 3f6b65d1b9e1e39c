/** A private folder and environment for each test, and sessions that use the stub. */

import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { test as base, vi } from "vitest";
import { PACKAGE_FOLDER } from "../src/binary.ts";
import { type ActivityEvent, createMyceliumExtension, type MyceliumOptions } from "../src/index.ts";

export const STUB = join(PACKAGE_FOLDER, "../../stub/mycelium");

class Scratch {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "pi-mycelium-")));
  readonly journal = join(this.folder, "journal");
  readonly warnings = vi.spyOn(console, "error").mockImplementation(() => {});
  readonly cleanUps: (() => unknown)[] = [];

  program(path: string, body = ""): string {
    const file = join(this.folder, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    return file;
  }

  /** The stub's arguments and the lines that it was sent. */
  recorded(): string[] {
    return readFileSync(join(this.folder, "record"), "utf8").trimEnd().split("\n");
  }

  sent(type: string): Record<string, unknown>[] {
    const messages = this.recorded().filter((line) => line.startsWith("{"));
    return messages.map((line) => JSON.parse(line)).filter((message) => message.type === type);
  }

  async host(options: MyceliumOptions = {}, around: { before?: ExtensionFactory; after?: ExtensionFactory } = {}) {
    const { embed } = await import("./host.ts");
    const events: ActivityEvent[] = [];
    const ours = createMyceliumExtension({
      mount: this.journal,
      binary: STUB,
      onEvent: (event) => events.push(event),
      ...options,
    });
    const host = await embed(
      this.folder,
      [around.before, ours, around.after].filter((factory) => factory !== undefined),
    );
    this.cleanUps.push(host.shutDown);
    const payloads = (op: string) => events.filter((event) => event.op === op).map((event) => event.payload);
    return { ...host, events, payloads };
  }
}

export const test = base.extend<{ scratch: Scratch }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  scratch: async ({}, use) => {
    const scratch = new Scratch();
    for (const name of Object.keys(process.env)) if (/^(MYCELIUM|PI)_/.test(name)) vi.stubEnv(name, undefined);
    vi.stubEnv("HOME", scratch.folder);
    vi.stubEnv("PATH", "/usr/bin:/bin");
    vi.stubEnv("PI_OFFLINE", "1");
    vi.stubEnv("MYCELIUM_STUB_RECORD", join(scratch.folder, "record"));
    await use(scratch);
    await Promise.all(scratch.cleanUps.map((cleanUp) => cleanUp()));
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
    rmSync(scratch.folder, { recursive: true, maxRetries: 3 });
  },
});
