import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fauxAssistantMessage } from "@earendil-works/pi-ai";
import { type ExtensionFactory, SessionManager } from "@earendil-works/pi-coding-agent";
import { expect, vi } from "vitest";
import mycelium, { createMyceliumExtension } from "../src/index.ts";
import { bash, embed } from "./host.ts";
import { STUB, test } from "./scratch.ts";

const WHO = bash('printf "%s|" "$MYCELIUM_MOUNT" "$MYCELIUM_AGENT_ID" "$MYCELIUM_SESSION_ID" "$(command -v mycelium)"');

test("two sessions at once keep their own journal and identity, and leave process.env alone", async ({ scratch }) => {
  const before = { ...process.env };
  const odd = join(scratch.folder, `it's "$(touch ran)" \`touch ran\``);
  const [a, b] = await Promise.all([scratch.host({ agentId: "a" }), scratch.host({ agentId: "b", mount: odd })]);
  const [fromA, fromB] = await Promise.all([a.run(WHO, WHO), b.run(WHO, WHO)]);
  expect(fromA).toEqual(Array(2).fill(`${scratch.journal}|a|${a.session.sessionId}|${STUB}|`));
  expect(fromB).toEqual(Array(2).fill(`${odd}|b|${b.session.sessionId}|${STUB}|`));
  expect(new Set(b.events.map((event) => `${event.agent_id} ${event.session_id}`))).toEqual(
    new Set([`b ${b.session.sessionId}`]),
  );
  expect(existsSync(join(scratch.folder, "ran"))).toBe(false);
  expect({ ...process.env }).toEqual(before);
});

test("one extension value serves many sessions", async ({ scratch }) => {
  const shared = createMyceliumExtension({ binary: STUB });
  const hosts = await Promise.all([embed(scratch.folder, [shared]), embed(scratch.folder, [shared])]);
  await hosts[0].run();
  await hosts[0].shutDown();
  expect((await hosts[1].run(WHO))[0]).toContain(`|pi-agent|${hosts[1].session.sessionId}|`);
  await hosts[1].shutDown();
});

test("in the pi command, a second session does not inherit from the first, and all is put back", async ({
  scratch,
}) => {
  vi.stubEnv("PI_CODING_AGENT", "true");
  vi.stubEnv("MYCELIUM_BIN", STUB);
  const before = { ...process.env };
  const [first, second] = await Promise.all([embed(scratch.folder, [mycelium]), embed(scratch.folder, [mycelium])]);
  await first.run();
  expect(process.env.MYCELIUM_SESSION_ID).toBe(first.session.sessionId);
  // The stub says "mount" to a server that was started with MYCELIUM_MOUNT, and then this would be unset.
  expect(await second.run(bash('echo "$MYCELIUM_SESSION_ID $MYCELIUM_FOUND_MOUNT"'))).toEqual([
    `${second.session.sessionId} /nonexistent/journal\n`,
  ]);
  await first.shutDown();
  expect((await second.run(WHO))[0]).toContain(second.session.sessionId);
  await second.shutDown();
  expect({ ...process.env }).toEqual(before);
});

test("a session with no id gets one", async ({ scratch }) => {
  const manager = SessionManager.inMemory(scratch.folder);
  vi.spyOn(manager, "getSessionId").mockReturnValue("");
  const host = await embed(scratch.folder, [createMyceliumExtension({ binary: STUB })], manager);
  expect((await host.run(WHO))[0]).toMatch(/\|pi-auto-[0-9a-f-]+\|/);
  await host.shutDown();
});

test("the model's history keeps its commands as written, and line numbers hold", async ({ scratch }) => {
  const host = await scratch.host();
  expect(await host.run(bash("# a comment\necho $LINENO"), bash(""))).toEqual(["2\n", "(no output)"]);
  expect(JSON.stringify(host.session.messages)).not.toContain("export MYCELIUM");
  expect(host.session.getActiveToolNames()).toEqual(["read", "bash", "edit", "write"]);
});

test.for([true, false])("onEvent gets what the server gets, in order (bound: %s)", async (bound, { scratch }) => {
  const host = await scratch.host();
  if (bound) await host.session.bindExtensions({});
  await host.run(bash("echo private words; exit 3"));
  await host.shutDown();
  await host.shutDown();
  const turn = ["turn_start", "context_checkpoint"];
  const ops = [
    "session_startup",
    ...turn,
    "tool_start",
    "tool_end",
    "turn_end",
    ...turn,
    "turn_end",
    "session_shutdown",
  ];
  expect(host.events.map((event) => event.op)).toEqual(ops);
  expect(host.events.map((event) => event.payload.seq)).toEqual(ops.map((_, index) => index + 1));
  expect(scratch.sent("event")).toEqual(host.events.map(({ op, payload }) => ({ type: "event", op, payload })));
  expect(host.payloads("tool_end")).toMatchObject([{ tool_name: "bash", is_error: true, exit_code: 3 }]);
  expect(scratch.recorded().join()).not.toContain("private");
  expect(scratch.recorded()[0]).toBe("serve --scope user");
});

test("a session that is disposed of with no shutdown lets its server go", async ({ scratch }) => {
  const host = await scratch.host({ binary: scratch.program("wrapper", `${STUB} "$@"; touch ended`) });
  await host.run();
  host.session.dispose();
  await expect.poll(() => existsSync(join(scratch.folder, "ended")), { timeout: 30_000 }).toBe(true);
  expect(scratch.sent("event").at(-1)).toMatchObject({ op: "session_shutdown", payload: { reason: "disposed" } });
});

test("a switch of model shows in the events, with token usage, and leaves the prompt as it was", async ({
  scratch,
}) => {
  const host = await scratch.host();
  await host.run();
  const section = host.section();
  await host.session.setModel(host.model.models[1] ?? expect.unreachable());
  await host.run();
  expect(host.payloads("turn_end").map(({ provider, model }) => `${provider}/${model}`)).toEqual([
    "scripted/first",
    "scripted/second",
  ]);
  const { tokens } = host.session.getSessionStats();
  const totals = host.payloads("turn_end").map(({ usage }) => usage?.total_tokens ?? 0);
  expect(Math.min(...totals)).toBeGreaterThan(0);
  expect(totals.reduce((sum, total) => sum + total)).toBe(tokens.total);
  expect(section).toContain("Stub memory");
  expect(host.section()).toBe(section);
});

test("an abort closes the tool call and the turn, and the session goes on", async ({ scratch }) => {
  const host = await scratch.host();
  const running = host.run(bash("touch started; sleep 60"));
  await expect.poll(() => existsSync(join(scratch.folder, "started")), { timeout: 30_000 }).toBe(true);
  await host.session.abort();
  await running;
  expect(host.payloads("tool_end")).toMatchObject([{ is_error: true }]);
  expect(host.payloads("turn_end")).toHaveLength(host.payloads("turn_start").length);
  expect((await host.run(WHO))[0]).toContain(scratch.journal);
});

test.for(["before", "after"])(
  "a call that the host denies is logged as an error (%s ours)",
  async (order, { scratch }) => {
    const deny: ExtensionFactory = (pi) => void pi.on("tool_call", () => ({ block: true, reason: "denied" }));
    const host = await scratch.host({}, { [order]: deny });
    expect(await host.run(bash("touch ran"))).toEqual(["denied"]);
    const [end] = host.payloads("tool_end");
    expect(end).toMatchObject({ is_error: true, tool_call_id: host.payloads("tool_start")[0]?.tool_call_id });
    expect(end).not.toHaveProperty("exit_code");
    expect(existsSync(join(scratch.folder, "ran"))).toBe(false);
  },
);

test("retries of one context make one checkpoint, and are counted in the next or at shutdown", async ({ scratch }) => {
  const overloaded = () => fauxAssistantMessage("", { stopReason: "error", errorMessage: "529 overloaded" });
  const host = await scratch.host();
  await host.run(overloaded, overloaded, bash("true"), overloaded);
  await host.shutDown();
  expect(host.payloads("context_checkpoint").map((payload) => payload.suppressed_duplicates)).toEqual([undefined, 2]);
  expect(host.payloads("context_checkpoint")[1]?.role_counts).toEqual({ user: 1, assistant: 1, tool_result: 1 });
  expect(host.payloads("session_shutdown")).toMatchObject([{ suppressed_duplicates: 1 }]);
});

test.for(["before", "after"])(
  "another extension's whole prompt is kept, with ours once (%s ours)",
  async (order, { scratch }) => {
    const other: ExtensionFactory = (pi) =>
      void pi.on("before_agent_start", (event) => ({ systemPrompt: `${event.systemPrompt}\nOTHER` }));
    const host = await scratch.host({}, { [order]: other });
    let seen = "";
    await host.run((context) => {
      seen = JSON.stringify(context);
      return fauxAssistantMessage("done");
    });
    expect(seen.match(/OTHER|Stub memory/g)?.sort()).toEqual(["OTHER", "Stub memory"]);
  },
);

test("the host's copy serves, and an installed one stands down", async ({ scratch }) => {
  vi.stubEnv("MYCELIUM_BIN", STUB);
  const host = await scratch.host({ agentId: "hosts" }, { before: mycelium });
  expect((await host.run(WHO))[0]).toContain("|hosts|");
  expect(readFileSync(join(scratch.folder, "record"), "utf8").match(/^serve/gm)).toHaveLength(1);
});
