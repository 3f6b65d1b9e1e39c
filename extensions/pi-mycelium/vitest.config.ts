import { defineConfig } from "vitest/config";

// One worker that keeps its modules, because importing Pi takes longer than the tests do.
export default defineConfig({ test: { testTimeout: 60_000, isolate: false, maxWorkers: 1 } });
