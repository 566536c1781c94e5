import { Download, Upload } from "lucide";
import { ApiError } from "../api/http";
import type { SandboxApi } from "../api/sandbox";
import { el, undisguised } from "../dom";
import { showFailure, showSuccess, showTransfer } from "../shell/toast";
import { baseName, freeName, join } from "./paths";

/** A file to copy in, with the names that lead to it from the destination. */
export interface Item {
  path: [string, ...string[]];
  file: Blob;
}

/** How long the browser has to start saving a download. */
const saveTimeMs = 60_000;

let uploads = Promise.resolve();

/** Copies items into a folder, and replaces nothing there. */
export function upload(api: SandboxApi, folder: string, items: Item[]): Promise<void> {
  if (items.length === 0) {
    showFailure("Nothing was copied", "There are no files in that folder.");
    return Promise.resolve();
  }
  const what = summary(items.map((item) => item.path[0]));
  const titles = { during: `Copying ${what}`, failed: `Could not copy ${what}` };
  // One at a time, or two could choose the same free name.
  const turn = uploads;
  uploads = showTransfer(Upload, titles, async ({ signal, onProgress }) => {
    await turn;
    const names = await chooseNames(api, folder, items);
    const total = items.reduce((sum, item) => sum + item.file.size, 1);
    let sent = 0;
    for (const { path, file } of items) {
      const target = join(folder, [names.get(path[0]), ...path.slice(1)].join("/"));
      await api.upload(target, file, {
        signal,
        onProgress: (part) => onProgress((sent + part * file.size) / total),
      });
      sent += file.size;
    }
    showSuccess(
      `Copied ${summary([...names.values()])}`,
      `Look in the sandbox's ${undisguised(baseName(folder))} folder.`,
    );
  });
  return uploads;
}

function summary(names: string[]): string {
  const distinct = [...new Set(names)];
  return distinct.length === 1 ? `“${undisguised(distinct.join())}”` : `${distinct.length} items`;
}

async function chooseNames(api: SandboxApi, folder: string, items: Item[]): Promise<Map<string, string>> {
  const taken = await namesIn(api, folder);
  const chosen = new Map<string, string>();
  for (const name of new Set(items.map((item) => item.path[0]))) {
    const free = freeName(name, taken);
    taken.add(free);
    chosen.set(name, free);
  }
  return chosen;
}

async function namesIn(api: SandboxApi, folder: string): Promise<Set<string>> {
  try {
    const dir = await api.list(folder);
    if (dir.truncated)
      throw new Error("That folder is too full to check for files of the same name. Choose another.");
    return new Set(dir.entries.map((entry) => entry.name));
  } catch (error) {
    if (error instanceof ApiError && error.problem.code === "not_found") return new Set();
    throw error;
  }
}

export function download(api: SandboxApi, path: string): Promise<void> {
  const name = undisguised(baseName(path));
  const titles = { during: `Downloading “${name}”`, failed: `Could not download “${name}”` };
  return showTransfer(Download, titles, async (transfer) => saveAs(await api.download(path, transfer), name));
}

export function saveAs(content: Blob, name: string): void {
  // With this type the browser only saves it, and never shows it as a page of this origin.
  const href = URL.createObjectURL(content.slice(0, content.size, "application/octet-stream"));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), saveTimeMs);
}
