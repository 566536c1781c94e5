import { ChevronRight, Folder, RefreshCw, Upload } from "lucide";
import { explain } from "../api/http";
import type { SandboxApi } from "../api/sandbox";
import type { Dir, DirEntry } from "../api/types";
import { button, el, icon, iconButton, undisguised } from "../dom";
import type { Panel } from "../shell/panel";
import { ancestry, baseName, home, join } from "./paths";
import { fileTable } from "./table";
import { download, type Item, upload } from "./transfer";

export class FilesPanel implements Panel {
  readonly name = "Files";
  readonly shape = Folder;
  readonly element = el("div");
  readonly tools: HTMLElement[];
  folder = home;
  private readonly crumbs = el("nav", { ariaLabel: "Folder" });
  private readonly listing = el("div", { className: "listing", tabIndex: -1 });
  private readonly showHidden = el("input", { type: "checkbox", onchange: () => this.load() });
  private latestLoad = 0;

  constructor(private readonly api: SandboxApi) {
    const picker = el("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = () => {
      const items = [...(picker.files ?? [])].map((file): Item => ({ path: [file.name], file }));
      picker.value = "";
      if (items.length > 0) this.add(this.folder, items);
    };
    this.tools = [button(Upload, "Add files", () => picker.click())];
    const refresh = iconButton(RefreshCw, "Refresh", () => this.load());
    const bar = el(
      "div",
      { className: "bar" },
      this.crumbs,
      el("label", {}, this.showHidden, "Hidden files"),
      refresh,
    );
    this.element.append(el("div", { className: "sheet" }, bar, this.listing), picker);
  }

  enter(): void {
    this.load();
  }

  async add(folder: string, items: Item[]): Promise<void> {
    await upload(this.api, folder, items);
    if (!this.element.hidden) await this.load();
  }

  private async go(folder: string): Promise<void> {
    this.folder = folder;
    await this.load();
    // The button that was pressed is gone, and the keyboard with it.
    this.listing.focus();
    this.listing.scrollTop = 0;
  }

  private async load(): Promise<void> {
    const load = ++this.latestLoad;
    const content = await this.api.list(this.folder).then(
      (dir) => this.describe(dir),
      (error) => [el("p", { className: "empty", role: "alert" }, explain(error))],
    );
    if (load !== this.latestLoad) return;
    this.crumbs.replaceChildren(
      ...ancestry(this.folder).flatMap((folder, depth) => this.crumb(folder, depth)),
    );
    this.listing.replaceChildren(...content);
  }

  private crumb(folder: string, depth: number): Node[] {
    const link = el("button", { type: "button", className: "quiet", onclick: () => this.go(folder) });
    link.append(el("bdi", {}, undisguised(baseName(folder))));
    if (folder === this.folder) link.ariaCurrent = "location";
    return depth === 0 ? [link] : [icon(ChevronRight), link];
  }

  private describe(dir: Dir): Node[] {
    const folder = this.folder;
    const entries = dir.entries.filter((entry) => this.showHidden.checked || !entry.name.startsWith("."));
    const note = (text: string) => el("p", { className: "empty" }, text);
    const table = entries.length > 0 ? [fileTable(entries, (entry) => this.open(folder, entry))] : [];
    if (dir.truncated) return [...table, note("This folder holds more than can be listed here.")];
    return entries.length > 0 ? table : [note("Nothing here yet. Drop files on this page to copy them in.")];
  }

  private async open(folder: string, entry: DirEntry): Promise<void> {
    const path = join(folder, entry.name);
    const isFolder = entry.type === "dir" || (entry.type === "link" && (await this.leadsToFolder(path)));
    await (isFolder ? this.go(path) : download(this.api, path));
  }

  private leadsToFolder(path: string): Promise<boolean> {
    return this.api.list(path).then(
      () => true,
      () => false,
    );
  }
}
