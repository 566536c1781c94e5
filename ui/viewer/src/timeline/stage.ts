import type { Entry } from "../api/types";
import { el, undisguised } from "../dom";
import type { Thumbnails } from "./thumbnails";
import { factsOf, when, whoDid } from "./words";

/** One entry in full, under the last picture that was taken up to then. */
export class Stage {
  private readonly image = el("img", { alt: "The sandbox's screen" });
  private readonly ring = el("div", { className: "ring" });
  private readonly shot = el("div", { className: "shot", hidden: true }, this.image, this.ring);
  private readonly note = el("p");
  readonly picture = el("div", { className: "picture" }, this.shot, this.note);
  readonly facts = el("div", { className: "facts", tabIndex: 0 });
  private entry: Entry | undefined;

  constructor(private readonly thumbnails: Thumbnails) {}

  async show(entry: Entry | undefined, pictured: Entry | undefined): Promise<void> {
    if (entry && entry === this.entry) return;
    this.entry = entry;
    this.facts.replaceChildren(...(entry ? describe(entry) : []));
    const url = pictured?.thumbnail && (await this.thumbnails.url(pictured.thumbnail));
    if (entry !== this.entry) return;
    this.shot.hidden = !url;
    if (!pictured || !url) {
      this.note.textContent = pictured ? "This picture is no longer kept." : "No picture of this moment.";
      return;
    }
    this.image.src = url;
    this.note.textContent = `The screen at ${when(pictured)}`;
    const { at, screen } = pictured;
    this.shot.style.setProperty("--ratio", screen ? String(screen.width / screen.height) : null);
    this.ring.hidden = !at || !screen || pictured !== entry;
    if (at && screen) {
      this.ring.style.left = `${(100 * at.x) / screen.width}%`;
      this.ring.style.top = `${(100 * at.y) / screen.height}%`;
    }
  }
}

function describe(entry: Entry): Node[] {
  const facts = factsOf(entry).flatMap(([label, value]) => [
    el("dt", {}, label),
    el("dd", {}, value.split(/\r?\n/).map(undisguised).join("\n")),
  ]);
  return [
    el("h2", {}, undisguised(entry.summary)),
    el("p", {}, `${when(entry)} · ${undisguised(whoDid(entry))}`),
    el("dl", {}, ...facts),
  ];
}
