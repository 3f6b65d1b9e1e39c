// An agent with a memory, inside your own program:  node examples/embed.mjs JOURNAL
// The model here replays a script, so this needs no key. Leave out `model` and `modelRuntime` to use your own.

import { fauxAssistantMessage, fauxProvider, fauxToolCall } from "@earendil-works/pi-ai";
import {
  createAgentSession,
  DefaultResourceLoader,
  getAgentDir,
  ModelRuntime,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { createMyceliumExtension } from "pi-mycelium";

const memory = createMyceliumExtension({
  mount: process.argv[2] ?? "journal",
  agentId: "support-bot",
  onEvent: (event) => console.log(event.op, event.payload.tool_name ?? ""),
});

const scripted = fauxProvider();
scripted.setResponses([
  fauxAssistantMessage(fauxToolCall("bash", { command: "echo 'Prefers email.' | mycelium append customers/42.md" })),
  fauxAssistantMessage("Noted."),
]);
const modelRuntime = await ModelRuntime.create();
modelRuntime.registerNativeProvider(scripted.provider);

const resourceLoader = new DefaultResourceLoader({
  cwd: process.cwd(),
  agentDir: getAgentDir(),
  extensionFactories: [memory],
});
await resourceLoader.reload();
const { session } = await createAgentSession({
  resourceLoader,
  modelRuntime,
  model: scripted.getModel(),
  sessionManager: SessionManager.inMemory(),
});

await session.prompt("Customer 42 prefers email.");

// Optional: it waits until the last events are on disk.
await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
session.dispose();
