import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { findBinary, misfit, runProgram, VERSION } from "../src/binary.ts";
import { STUB, test } from "./scratch.ts";

test("the tests run on a Node that Pi supports", () => {
  expect(Number.parseInt(process.versions.node, 10)).toBeGreaterThanOrEqual(22);
});

test("the order is the named program, the bundled ones, the checkout's build, PATH", ({ scratch }) => {
  const root = join(scratch.folder, "extensions/pi-mycelium");
  const inOrder = [
    "extensions/pi-mycelium/bin/mycelium",
    `node_modules/pi-mycelium-${process.platform}-${process.arch}/mycelium/mycelium`,
    "dist/mycelium",
    "on path/mycelium",
  ].map((path) => scratch.program(path));
  scratch.program("mycelium/__init__.py");
  vi.stubEnv("PATH", join(scratch.folder, "on path"));
  expect(findBinary(STUB, root)).toBe(STUB);
  expect(findBinary("mycelium", root)).toBe(inOrder.at(-1));
  for (const program of inOrder) {
    expect(findBinary(undefined, root)).toBe(program);
    rmSync(program);
  }
  expect(() => findBinary(undefined, root)).toThrow(/not found.*MYCELIUM_BIN/);
});

test("a dangling link, another project's dist folder and a relative PATH entry are passed over", ({ scratch }) => {
  const root = join(scratch.folder, "extensions/pi-mycelium");
  scratch.program("dist/mycelium");
  scratch.program("extensions/pi-mycelium/bin/other");
  symlinkSync("gone", join(root, "bin/mycelium"));
  vi.spyOn(process, "cwd").mockReturnValue(scratch.folder);
  vi.stubEnv("PATH", "dist:../../stub");
  expect(() => findBinary(undefined, root)).toThrow("not found");
});

test("a named program that is missing is reported, not replaced", ({ scratch }) => {
  vi.stubEnv("PATH", join(STUB, ".."));
  expect(() => findBinary(scratch.folder)).toThrow(`${scratch.folder} is not an executable file`);
});

test("a program fits if it has our major version and at least our minor", () => {
  const [major = 0, minor = 0] = VERSION.split(".").map(Number);
  expect(misfit("/bin/m", `${major}.${minor + 1}.7`)).toBeUndefined();
  for (const version of [`${major + 1}.${minor}.0`, `${major}.${minor - 1}.9`, "dev"]) {
    expect(misfit("/bin/m", version)).toContain(`version ${version}, which does not fit pi-mycelium ${VERSION}`);
  }
});

test("running a program gives its result, or the reason that there is none", async ({ scratch }) => {
  const run = (body: string, args: string[] = [], timeout = 30_000) =>
    runProgram(scratch.program("program", body), args, { cwd: scratch.folder, env: process.env }, timeout, "in");
  expect(await run("cat; echo no >&2; exit 65")).toEqual({ code: 65, stdout: "in", stderr: "no\n" });
  expect(await run("exec sleep 60", [], 50)).toMatchObject({ code: null, stderr: "no answer in 0.05 s" });
  expect(await run("", ["nul\0"])).toMatchObject({ code: null });
});
