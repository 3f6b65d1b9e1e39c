import { expect, test } from "vitest";
import { misfit, VERSION } from "../src/binary.ts";

test("a program fits if it has our major version and at least our minor", () => {
  const [major = 0, minor = 0] = VERSION.split(".").map(Number);
  expect(misfit("/bin/m", `${major}.${minor + 1}.7`)).toBeUndefined();
  expect(misfit("/bin/m", `${major + 1}.${minor}.0`)).toContain(`does not fit pi-mycelium ${VERSION}`);
});
