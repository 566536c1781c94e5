import type { Entry } from "../api/types";
import { el, icon, undisguised } from "../dom";
import type { Thumbnails } from "./thumbnails";
import { shapeOf, toneOf, when, whoDid } from "./words";

/** The entries, oldest first. Rows stay in place as others come and go, and so do focus and scroll. */
export class EntryList {
  readonly element = el("ol", { ariaLabel: "What happened" });
  private readonly rows = new Map<number, HTMLElement>();
  private current: HTMLElement | undefined;
  private readonly inSight = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) {
      if (isIntersecting && target instanceof HTMLImageElement) this.load(target);
    }
  });

  constructor(
    private readonly thumbnails: Thumbnails,
    private readonly choose: (entry: Entry) => void,
  ) {}

  show(entries: Entry[]): void {
    const wanted = new Set(entries.map((entry) => entry.seq));
    for (const [seq, row] of this.rows) {
      if (wanted.has(seq)) continue;
      for (const picture of row.querySelectorAll("img")) this.inSight.unobserve(picture);
      row.remove();
      this.rows.delete(seq);
    }
    let next: HTMLElement | null = null;
    for (const entry of entries.toReversed()) {
      const row: HTMLElement = this.rows.get(entry.seq) ?? this.element.insertBefore(this.row(entry), next);
      this.rows.set(entry.seq, row);
      next = row;
    }
  }

  mark(entry: Entry | undefined): void {
    const row = entry && this.rows.get(entry.seq);
    if (row === this.current) return;
    this.current?.removeAttribute("aria-current");
    // Tab stops at the current entry alone, and the arrow keys move on from there.
    const [last, next] = [this.current, row].map((item) => item?.querySelector("button"));
    if (last) last.tabIndex = -1;
    if (next) next.tabIndex = 0;
    if (this.element.contains(document.activeElement)) next?.focus({ preventScroll: true });
    this.current = row;
    row?.setAttribute("aria-current", "true");
    row?.scrollIntoView({ block: "nearest" });
  }

  private row(entry: Entry): HTMLElement {
    const words = el(
      "span",
      { className: "words" },
      el("bdi", {}, undisguised(entry.summary)),
      el("small", {}, `${when(entry)} · ${undisguised(whoDid(entry))}`),
    );
    const button = el(
      "button",
      { type: "button", tabIndex: -1, onclick: () => this.choose(entry) },
      icon(shapeOf(entry)),
      words,
    );
    if (entry.kind === "alert") words.prepend(el("strong", {}, "Alert"));
    if (entry.thumbnail) {
      const picture = el("img", { alt: "" });
      picture.dataset.name = entry.thumbnail;
      button.append(picture);
      this.inSight.observe(picture);
    }
    return el("li", { className: toneOf(entry) }, button);
  }

  private async load(picture: HTMLImageElement): Promise<void> {
    const url = await this.thumbnails.url(picture.dataset.name ?? "");
    if (!url) return;
    picture.src = url;
    this.inSight.unobserve(picture);
  }
}
