/** Finding the `mycelium` program, and running it once. */

import { execFile } from "node:child_process";
import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const PACKAGE_FOLDER = resolve(fileURLToPath(import.meta.url), "../..");
export const VERSION: string = JSON.parse(readFileSync(join(PACKAGE_FOLDER, "package.json"), "utf8")).version;

const HOW_TO_FIX = `put mycelium ${VERSION} on PATH (\`make install\` in its checkout) or name it in MYCELIUM_BIN`;

export interface Output {
  /** Null if the program did not start, or did not finish in time. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A program that was asked for by name is used or reported, never replaced by another. */
export function findBinary(chosen: string | undefined, root = PACKAGE_FOLDER): string {
  // A relative PATH entry would let the project that Pi was started in supply the program.
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const onPath = (name: string) => folders.map((folder) => join(folder, name));
  if (chosen) {
    const found = (chosen.includes("/") ? [resolve(chosen)] : onPath(chosen)).find(isProgram);
    if (found) return found;
    throw new Error(`${chosen} is not an executable file; correct or unset MYCELIUM_BIN (or the \`binary\` option)`);
  }
  const found = [...bundled(root), ...checkoutBuild(root), ...onPath("mycelium")].find(isProgram);
  if (found) return found;
  throw new Error(`the mycelium program was not found; ${HOW_TO_FIX}`);
}

function bundled(root: string): string[] {
  const name = `pi-mycelium-${process.platform}-${process.arch}`;
  const folders = createRequire(join(root, "package.json")).resolve.paths(name) ?? [];
  return [join(root, "bin/mycelium"), ...folders.map((folder) => join(folder, name, "mycelium/mycelium"))];
}

function checkoutBuild(root: string): string[] {
  const inCheckout = root.endsWith("/extensions/pi-mycelium") && existsSync(join(root, "../../mycelium/__init__.py"));
  return inCheckout ? [join(root, "../../dist/mycelium")] : [];
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Why a program of this version cannot serve us, if it cannot. It needs our major version and at least our minor. */
export function misfit(binary: string, version: string): string | undefined {
  const [major, minor = 0] = version.split(".").map(Number);
  const [ourMajor, ourMinor = 0] = VERSION.split(".").map(Number);
  if (major === ourMajor && minor >= ourMinor) return undefined;
  return `${binary} is version ${version}, which does not fit pi-mycelium ${VERSION}; ${HOW_TO_FIX}`;
}

/** A program too old to have `serve` fails with a usage message, so ask for its version before quoting that. */
export async function explainFailure(binary: string, said: string, place: Place): Promise<string> {
  const { stdout } = await runProgram(binary, ["--version"], place, 2000);
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  const hint = version ? "run `mycelium doctor`" : `it may not fit pi-mycelium ${VERSION}, so ${HOW_TO_FIX}`;
  return (version && misfit(binary, version)) || `\`${binary} serve\` failed (${said}); ${hint}`;
}

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export function runProgram(binary: string, args: string[], place: Place, timeout: number, stdin = ""): Promise<Output> {
  return new Promise<Output>((done) => {
    const limits = { timeout, killSignal: "SIGKILL", maxBuffer: 64 << 20 } as const;
    const child = execFile(binary, args, { ...place, ...limits }, (error, stdout, stderr) => {
      if (!error || typeof error.code === "number") return done({ code: Number(error?.code ?? 0), stdout, stderr });
      done({ code: null, stdout, stderr: error.killed ? `no answer in ${timeout / 1000} s` : error.message });
    });
    child.stdin?.on("error", () => {}).end(stdin);
  }).catch((error) => ({ code: null, stdout: "", stderr: messageOf(error) }));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
