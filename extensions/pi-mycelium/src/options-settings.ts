/** The journal's settings as this session knows them, and `/mycelium setup`. */

import { statSync } from "node:fs";
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Subcommand } from "./command.ts";
import type { Ready } from "./server.ts";
import type { Session } from "./session.ts";
import { within } from "./waiting.ts";

const WAIT_MS = 1000;
const PATIENCE_MS = 120_000;
const DONE = "Done";

interface Setting {
  key: string;
  value: string;
  meaning: string;
  choices: string;
  switch: boolean;
}

interface Answer {
  settings?: Setting[];
  /** The folder that holds them, and when it last changed. */
  folder?: string;
  changed?: string;
}

export class Settings {
  readonly #session: Session;
  #known: Answer | undefined;
  #knownFor: Ready | undefined;
  #asking: Promise<void> | undefined;
  #waitedFor: Promise<void> | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  isOn(key: string): boolean {
    const value = this.#known?.settings?.find((setting) => setting.key === key)?.value;
    return this.#session.isOpen && value !== undefined && value !== "off";
  }

  mayBeOn(key: string): boolean {
    return this.isOn(key) || !this.#isCurrent();
  }

  /** Asks only at the start and after a change, so a prompt does not otherwise wait. */
  async refresh(): Promise<void> {
    if (!this.#session.isOpen || this.#isCurrent()) return;
    this.#asking ??= this.#ask("options", {})
      .catch(() => {})
      .finally(() => {
        this.#asking = undefined;
      });
    // A server that has not even started, or that kept us waiting before, is not waited for.
    if (!this.#session.info || this.#waitedFor === this.#asking) return;
    this.#waitedFor = this.#asking;
    await within(WAIT_MS, this.#asking);
  }

  readonly subcommand: Subcommand = {
    description: "Turn this journal's options on or off",
    run: async (args, ctx) => {
      const [key, ...value] = args.split(/\s+/);
      await (value.length ? this.#ask("configure", { key, value: value.join(" ") }) : this.#ask("options", {}));
      if (!key && ctx.hasUI) return this.#offer(ctx);
      const shown = this.#all().filter((setting) => !key || setting.key === key);
      if (key && !shown.length) throw new Error(`there is no setting ${key}; \`/mycelium setup\` lists them`);
      const advice = key ? [] : ["Change one with `/mycelium setup KEY VALUE`."];
      this.#session.notify([...shown.map(line), ...advice].join("\n"));
    },
  };

  async #offer({ ui }: ExtensionCommandContext): Promise<void> {
    for (;;) {
      const chosen = await ui.select("Memory options for this journal", [...this.#all().map(line), DONE]);
      const setting = this.#all().find((each) => line(each) === chosen);
      if (!setting) return;
      const { key, choices, value: now } = setting;
      const value = setting.switch ? (now === "on" ? "off" : "on") : await ui.input(`${key}: ${choices}`, now);
      if (value) await this.#ask("configure", { key, value }).catch((error) => ui.notify(error.message, "error"));
    }
  }

  #all(): Setting[] {
    return this.#known?.settings ?? [];
  }

  async #ask(type: string, fields: object): Promise<void> {
    this.#known = await this.#session.request<Answer>(type, fields, PATIENCE_MS);
    this.#knownFor = this.#session.info;
  }

  #isCurrent(): boolean {
    if (!this.#known || this.#knownFor !== this.#session.info) return false;
    const { folder, changed } = this.#known;
    return !folder || changedAt(folder) === changed;
  }
}

function line({ key, value, meaning }: Setting): string {
  return `${key}: ${value} — ${meaning}`;
}

function changedAt(folder: string): string {
  try {
    return String(statSync(folder, { bigint: true, throwIfNoEntry: false })?.mtimeNs ?? "");
  } catch {
    return "";
  }
}
