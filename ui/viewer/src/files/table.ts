import { Download, File, FileSymlink, Folder } from "lucide";
import type { DirEntry } from "../api/types";
import { el, icon, iconButton, undisguised } from "../dom";

const byName = new Intl.Collator(undefined, { numeric: true });
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const sizeUnits = ["bytes", "kB", "MB", "GB", "TB"];

/** Lists entries, folders first. Choosing one calls `open`. */
export function fileTable(entries: DirEntry[], open: (entry: DirEntry) => void): HTMLElement {
  const sorted = entries.toSorted(
    (a, b) => Number(b.type === "dir") - Number(a.type === "dir") || byName.compare(a.name, b.name),
  );
  const headings = ["Name", "Size", "Changed"].map((text) => el("th", { scope: "col" }, text));
  const rows = sorted.map((entry) => row(entry, () => open(entry)));
  return el("table", {}, el("thead", {}, el("tr", {}, ...headings, el("td"))), el("tbody", {}, ...rows));
}

function row(entry: DirEntry, open: () => void): HTMLElement {
  const name = undisguised(entry.name);
  const isFile = entry.type === "file";
  const shape = { dir: Folder, link: FileSymlink }[entry.type] ?? File;
  const label = [icon(shape), el("bdi", {}, name)];
  // A file is saved only through its own button, so that no stray click brings one out.
  const opens = entry.type === "dir" || entry.type === "link";
  const title = opens
    ? el("button", { type: "button", className: "entry", title: name, onclick: open }, ...label)
    : el("span", { className: "entry", title: name }, ...label);
  const cells = [title, isFile ? formatSize(entry.size) : "", formatDate(entry.modified_at)];
  cells.push(isFile ? iconButton(Download, `Download ${name}`, open) : "");
  return el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
}

export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), sizeUnits.length - 1);
  const number = (bytes / 1000 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 });
  return bytes === 1 ? "1 byte" : `${number} ${sizeUnits[power]}`;
}

function formatDate(text: string): string {
  const time = Date.parse(text);
  return Number.isNaN(time) ? "" : dateFormat.format(time);
}
