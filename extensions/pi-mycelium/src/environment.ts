/** Getting a session's variables into the agent's shell, without mixing up two sessions of one process. */

import { delimiter } from "node:path";

/** Repeats MYCELIUM_MOUNT when that was looked up rather than chosen, so that a later session looks it up afresh. */
export const FOUND_MOUNT = "MYCELIUM_FOUND_MOUNT";

// On the global object, because Pi loads this module anew on each reload.
const HOLDER = Symbol.for("pi-mycelium.environment");
const shared = globalThis as { [HOLDER]?: ShellEnvironment | undefined };

export interface Variables {
  /** Undefined unsets one. */
  values: Record<string, string | undefined>;
  pathFirst: string | undefined;
  pathLast: string | undefined;
}

export function usersMount(): string | undefined {
  const mount = process.env.MYCELIUM_MOUNT;
  return mount && mount !== process.env[FOUND_MOUNT] ? mount : undefined;
}

/** Claude Code's shell has its own name set, which a Pi started from there must not take for the user's choice. */
export function usersAgentId(): string | undefined {
  const { MYCELIUM_AGENT_ID: agent, CLAUDECODE } = process.env;
  return CLAUDECODE && agent === "claude-code" ? undefined : agent;
}

export function withVariables({ values, pathFirst, pathLast }: Variables): NodeJS.ProcessEnv {
  return { ...process.env, ...values, PATH: [pathFirst, process.env.PATH, pathLast].filter(Boolean).join(delimiter) };
}

/**
 * One session of the `pi` command holds the process's own environment: that reaches `!` commands too, and leaves each
 * command as the model wrote it for permission checks to read. Every other session puts exports before its commands.
 */
export class ShellEnvironment {
  readonly #mayHold: boolean;
  #variables: Variables | undefined;
  #replaced: Variables["values"] = {};

  constructor(mayHold: boolean) {
    this.#mayHold = mayHold;
  }

  set(variables: Variables): void {
    this.clear();
    this.#variables = variables;
    if (!this.#mayHold || shared[HOLDER]) return;
    shared[HOLDER] = this;
    this.#replaced = assign({ ...variables.values, PATH: withVariables(variables).PATH });
  }

  clear(): void {
    if (shared[HOLDER] === this) {
      // Other extensions may have added to PATH since, so take out only our folders.
      const folders = (process.env.PATH ?? "").split(delimiter);
      const remove = (index: number) => index >= 0 && folders.splice(index, 1);
      if (this.#variables?.pathFirst) remove(folders.indexOf(this.#variables.pathFirst));
      if (this.#variables?.pathLast) remove(folders.lastIndexOf(this.#variables.pathLast));
      assign({ ...this.#replaced, PATH: folders.join(delimiter) });
      shared[HOLDER] = undefined;
    }
    this.#variables = undefined;
  }

  /** The exports share the command's first line, so that the shell's line numbers stay right. */
  wrap(command: string): string {
    if (!this.#variables || shared[HOLDER] === this) return command;
    const { values, pathFirst, pathLast } = this.#variables;
    const path = [pathFirst && quote(pathFirst), '"$PATH"', pathLast && quote(pathLast)].filter(Boolean).join(":");
    const steps = Object.entries(values).map(([name, value]) =>
      value === undefined ? `unset ${name}` : `export ${name}=${quote(value)}`,
    );
    return [...steps, `export PATH=${path}`, command].join("; ");
  }
}

/** Returns the values that were replaced. */
function assign(values: Variables["values"]): Variables["values"] {
  const replaced = Object.fromEntries(Object.keys(values).map((name) => [name, process.env[name]]));
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  return replaced;
}

function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
