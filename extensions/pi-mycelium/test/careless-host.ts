/** Runs sessions at once and prints what their commands gave. It never binds, shuts down or disposes of one. */

import { createMyceliumExtension, type MyceliumOptions } from "../src/index.ts";
import { bash, embed } from "./host.ts";

const plans: { options: MyceliumOptions; commands: string[] }[] = JSON.parse(process.argv[2] ?? "[]");
const results = plans.map(async ({ options, commands }) => {
  const host = await embed(process.cwd(), [createMyceliumExtension(options)]);
  return host.run(...commands.map(bash));
});
console.log(JSON.stringify(await Promise.all(results)));
