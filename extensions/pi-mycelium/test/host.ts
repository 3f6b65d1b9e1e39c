/** A program that embeds Pi through its SDK, with a model that replays a script. */

import { type FauxResponseStep, fauxAssistantMessage, fauxProvider, fauxToolCall } from "@earendil-works/pi-ai";
import {
  createAgentSession,
  DefaultResourceLoader,
  type ExtensionFactory,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";

export const call = (name: string, input: Parameters<typeof fauxToolCall>[1]) =>
  fauxAssistantMessage(fauxToolCall(name, input));
export const bash = (command: string) => call("bash", { command });

export async function embed(
  folder: string,
  extensionFactories: ExtensionFactory[],
  sessionManager = SessionManager.inMemory(folder),
) {
  const model = fauxProvider({ provider: "scripted", models: [{ id: "first" }, { id: "second" }] });
  const modelRuntime = await ModelRuntime.create({
    authPath: `${folder}/auth.json`,
    modelsPath: `${folder}/models.json`,
  });
  modelRuntime.registerNativeProvider(model.provider);
  const settingsManager = SettingsManager.inMemory({ retry: { enabled: true, maxRetries: 2, baseDelayMs: 1 } });
  const place = { cwd: folder, agentDir: folder, settingsManager };
  const resourceLoader = new DefaultResourceLoader({ ...place, extensionFactories });
  await resourceLoader.reload();
  const { session } = await createAgentSession({
    ...place,
    resourceLoader,
    modelRuntime,
    sessionManager,
    model: model.getModel(),
  });

  return {
    session,
    model,
    /** One prompt. Returns what each tool call gave. */
    async run(...script: FauxResponseStep[]): Promise<string[]> {
      const before = session.messages.length;
      model.setResponses([...script, fauxAssistantMessage("done")]);
      await session.prompt("go");
      const results = session.messages.slice(before).filter((message) => message.role === "toolResult");
      return results.map(({ content }) => content.map((part) => (part.type === "text" ? part.text : "")).join(""));
    },
    section: () =>
      session.messages.filter((message) => message.role === "system").findLast((message) => message.sections?.mycelium)
        ?.sections?.mycelium,
    shutDown: () => session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" }),
  };
}
