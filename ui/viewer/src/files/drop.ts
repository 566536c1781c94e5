import { Upload } from "lucide";
import { byId, el, icon, undisguised } from "../dom";
import { showFailure } from "../shell/toast";
import { baseName } from "./paths";
import type { Item } from "./transfer";

// Left alone, the browser would open a dropped file in place of the viewer.
addEventListener("dragover", (event) => {
  event.preventDefault();
  if (event.dataTransfer) event.dataTransfer.dropEffect = byId("drop").hidden ? "none" : "copy";
});
addEventListener("drop", (event) => event.preventDefault());

/** Takes files and folders dropped anywhere on the page. */
export function acceptDrops(folder: () => string, add: (folder: string, items: Item[]) => void): void {
  const target = byId("drop");
  let entered: EventTarget | null = null;
  addEventListener("dragenter", (event) => {
    if (!event.dataTransfer?.types.includes("Files") || byId("panels").inert) return;
    entered = event.target;
    const advice = `Drop to copy into the sandbox's ${undisguised(baseName(folder()))} folder`;
    target.replaceChildren(el("p", {}, icon(Upload), advice));
    target.hidden = false;
  });
  addEventListener("dragleave", (event) => {
    if (event.target === entered) target.hidden = true;
  });
  addEventListener("drop", (event) => {
    if (target.hidden || !event.dataTransfer) return;
    target.hidden = true;
    const destination = folder();
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    Promise.all(entries.map(collect)).then(
      (items) => add(destination, items.flat()),
      (error) => showFailure("Could not read what you dropped", error),
    );
  });
}

async function collect(entry: FileSystemEntry | File | null): Promise<Item[]> {
  if (entry === null) return [];
  if (entry instanceof File) return [{ path: [entry.name], file: entry }];
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ path: [entry.name], file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const items: Item[] = [];
  // A folder is read in batches, until an empty one.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return items;
    for (const { path, file } of (await Promise.all(batch.map(collect))).flat()) {
      items.push({ path: [entry.name, ...path], file });
    }
  }
}
