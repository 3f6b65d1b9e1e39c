/** The features that are off unless `mycelium config` turns them on. */

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Subcommands } from "./command.ts";
import type { Session } from "./session.ts";

/**
 * Called once from the factory; returns subcommands for `/mycelium`. Handlers registered here run after the session
 * has been opened and before it is closed. They must do nothing unless `session.isOpen`, and must not throw.
 */
export function registerOptions(_pi: ExtensionAPI, _session: Session): Subcommands {
  return {};
}
