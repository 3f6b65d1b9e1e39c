/** What Pi loads. Pi lists an extension by its file's name, and would list index.ts as "src". */

export { default } from "./index.ts";
