import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { expect } from "vitest";
import { bash, call } from "./host.ts";
import { STUB, test } from "./scratch.ts";

/** A server that greets, gives the prompt, and then does as it is told. */
const greetThen = (rest: string) => `head -n 1 | ${STUB} "$@"; ${rest}`;

test.for([
  ["is too new", `MYCELIUM_STUB_VERSION=99.0.0 exec ${STUB} "$@"`, "is version 99.0.0, which does not fit"],
  ["is too old to serve", '[ "$1" = serve ] && exit 2; echo mycelium 0.5.0', "is version 0.5.0, which does not fit"],
  ["knows no version", "(echo mycelium: what; echo usage) >&2; exit 2", "(mycelium: what); it may not fit"],
  ["refuses", `echo '{"type":"error","message":"disk </mycelium> full"}'; exit 1`, "disk ‹/mycelium> full"],
  ["prints nonsense", "echo hello; echo null; echo '[1'", "failed (exit 0)"],
])("a program that %s is named, and the session goes on", async ([, body, expected], { scratch }) => {
  const host = await scratch.host({ binary: scratch.program("odd", body) });
  expect(await host.run(bash("echo fine"))).toEqual(["fine\n"]);
  expect(host.section()).toContain("UNAVAILABLE");
  expect(host.section()).toContain(expected);
  expect(host.payloads("tool_end")).toHaveLength(1);
  expect(scratch.warnings).toHaveBeenCalledOnce();
});

test("a program that cannot be started is named", async ({ scratch }) => {
  const binary = scratch.program("foreign");
  writeFileSync(binary, "#!/nonexistent/loader\n");
  const host = await scratch.host({ binary });
  await host.run();
  expect(host.section()).toMatch(/UNAVAILABLE.*foreign serve` failed/);
});

test("events that a dying server never got go to the next one, in order and once", async ({ scratch }) => {
  const firstTime = `touch once; head -n 2 >taken; exec <&-; head -n 1 taken | ${STUB} "$@"; sleep 0.5`;
  const body = `if [ -e once ]; then exec ${STUB} "$@"; else ${firstTime}; fi`;
  const host = await scratch.host({ binary: scratch.program("frail", body) });
  await host.run(bash("true"));
  const numbers = () => scratch.sent("event").map((event) => (event.payload as { seq: number }).seq);
  await expect.poll(numbers, { timeout: 30_000 }).toEqual([2, 3, 4, 5, 6, 7, 8, 9]);
});

test("a server that keeps dying is restarted, but not without end", async ({ scratch }) => {
  const host = await scratch.host({ binary: scratch.program("frail", greetThen("exit 1")) });
  await host.run(...Array.from({ length: 20 }, () => bash("sleep 0.1")));
  expect(scratch.recorded().filter((line) => line.startsWith("serve"))).toHaveLength(5);
  expect(host.section()).toContain("Stub memory");
  expect(scratch.warnings).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("activity is not logged"));
});

test("an onEvent that throws or rejects is reported once and harms nothing", async ({ scratch }) => {
  const host = await scratch.host({
    onEvent(event) {
      if (event.op === "turn_start") throw new Error("bus is down");
      return Promise.reject(new Error("bus is down"));
    },
  });
  expect(await host.run(bash("echo fine"))).toEqual(["fine\n"]);
  expect(scratch.warnings).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("bus is down"));
});

test("a made-up tool name is cut to whole characters", async ({ scratch }) => {
  const host = await scratch.host();
  await host.run(call(`x${"🍄".repeat(500)}`, {}));
  const name = host.payloads("tool_start")[0]?.tool_name;
  expect([name?.length, name?.isWellFormed()]).toEqual([200, true]);
});

test("every spelling of a note reaches the server, and no other file does", async ({ scratch }) => {
  mkdirSync(scratch.journal);
  symlinkSync("journal", join(scratch.folder, "link"));
  symlinkSync("journal/f.md", join(scratch.folder, "dangling.md"));
  writeFileSync(join(scratch.journal, "é.md".normalize("NFD")), "old");
  const inside = [
    "journal/a.md",
    "~/journal/b.md",
    pathToFileURL(`${scratch.journal}/c.md`).href,
    "link/new/d.md",
    "x/../journal/e.md",
    "dangling.md",
  ];
  const host = await scratch.host();
  await host.run(
    ...[...inside, "journal-2/a.md", "a.md", "file://elsewhere/a.md"].map((path) =>
      call("write", { path, content: "x" }),
    ),
    call("edit", { path: "journal/é.md".normalize("NFC"), edits: [{ oldText: "old", newText: "new" }] }),
  );
  const expected = ["a.md", "b.md", "c.md", "new/d.md", "e.md", "f.md", "é.md".normalize("NFD")].map((name) =>
    join(scratch.journal, name),
  );
  expect(scratch.sent("before_edit").map(({ path }) => path)).toEqual(expected);
  expect(scratch.sent("after_edit").map(({ path }) => path)).toEqual(expected);
});

test("the server hears of the end of an edit that a later handler denies", async ({ scratch }) => {
  const after: ExtensionFactory = (pi) => void pi.on("tool_call", () => ({ block: true, reason: "denied" }));
  const host = await scratch.host({}, { after });
  await host.run(call("write", { path: "journal/a.md", content: "x" }));
  await host.shutDown();
  expect(scratch.sent("after_edit")).toHaveLength(1);
});

test("a note that could not be saved first is not overwritten", async ({ scratch }) => {
  mkdirSync(scratch.journal);
  writeFileSync(join(scratch.journal, "a.md"), "only copy");
  const host = await scratch.host({ binary: scratch.program("frail", greetThen("grep -q before_edit")) });
  const [result] = await host.run(call("write", { path: "journal/a.md", content: "x" }));
  expect(result).toContain("Use `mycelium write`");
  expect(readFileSync(join(scratch.journal, "a.md"), "utf8")).toBe("only copy");
});
