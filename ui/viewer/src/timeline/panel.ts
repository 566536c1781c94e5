import { ChevronLeft, ChevronRight, History, Pause, Play, Radio } from "lucide";
import { explain } from "../api/http";
import type { SandboxApi } from "../api/sandbox";
import type { Entry, State } from "../api/types";
import { button, el, iconButton } from "../dom";
import type { Panel } from "../shell/panel";
import { Feed } from "./feed";
import { EntryList } from "./list";
import { Stage } from "./stage";
import { Thumbnails } from "./thumbnails";
import { exportButtons, recordingButton } from "./tools";
import { filters } from "./words";

/** How long a replay stays on an entry that has a picture, and on one that has none. */
const picturedMs = 900;
const plainMs = 250;
/** The least time between two reads, however fast entries come. */
const restMs = 250;

type Mode = "live" | "paused" | "replay";

export class TimelinePanel implements Panel {
  readonly name = "Timeline";
  readonly shape = History;
  readonly standalone = true;
  readonly element = el("div");
  private readonly recording: HTMLElement;
  private readonly feed: Feed;
  private readonly list: EntryList;
  private readonly stage: Stage;
  private readonly problem = el("p", { className: "problem", role: "alert", hidden: true });
  private readonly nothing = el(
    "p",
    { className: "empty", hidden: true },
    "Nothing of this kind has happened.",
  );
  private readonly earlier = this.more("Show earlier", () => this.feed.earlier());
  private readonly later = this.more("Show later", () => this.feed.later());
  private readonly scroller = el("div", { className: "entries" });
  private readonly replay = button(Play, "Replay", () => this.startReplay());
  private readonly pause = button(Pause, "Pause", () => this.go(this.current));
  private readonly live = button(Radio, "Live", () => this.goLive());
  private readonly slider = el("input", { type: "range", ariaLabel: "Place in the timeline" });
  private mode: Mode = "live";
  private current: Entry | undefined;
  private timer: number | undefined;
  private stale = true;
  private reading = false;

  constructor(api: SandboxApi) {
    const thumbnails = new Thumbnails(api);
    this.feed = new Feed(api);
    this.list = new EntryList(thumbnails, (entry) => this.go(entry));
    this.stage = new Stage(thumbnails);
    this.recording = recordingButton(api);
    const filter = el("select", { ariaLabel: "Show" });
    filter.append(...filters.map(([label, value]) => el("option", { value }, label)));
    filter.onchange = () => {
      this.feed.kind = filter.value;
      this.goLive();
    };
    this.slider.oninput = () => this.go(this.feed.entries[this.slider.valueAsNumber]);
    this.scroller.append(this.earlier, this.list.element, this.nothing, this.later);
    // Someone who scrolls back is reading, and new entries must not pull the list away.
    this.scroller.addEventListener("wheel", (event) => event.deltaY < 0 && this.go(this.current), {
      passive: true,
    });
    this.scroller.addEventListener("pointerdown", () => this.go(this.current));
    this.list.element.onkeydown = (event) => this.walk(event);
    const controls = el(
      "div",
      { className: "controls" },
      this.replay,
      this.pause,
      iconButton(ChevronLeft, "Previous entry", () => this.step(-1)),
      this.slider,
      iconButton(ChevronRight, "Next entry", () => this.step(1)),
      this.live,
    );
    const bar = el("div", { className: "bar" }, filter, this.recording, ...exportButtons(api));
    const stage = el("div", { className: "stage" }, this.stage.picture, controls, this.stage.facts);
    const body = el("div", { className: "body" }, this.scroller, stage);
    this.element.append(el("div", { className: "sheet" }, bar, this.problem, body));
    this.draw();
  }

  enter(): void {
    this.changed();
  }

  follow(state: State): void {
    this.recording.hidden = !state.record;
    this.live.hidden = state.deleted === true;
  }

  /** The timeline has grown. It is read only while it shows. */
  async changed(): Promise<void> {
    this.stale = true;
    if (this.reading) return;
    this.reading = true;
    while (this.stale && !this.element.hidden) {
      this.stale = false;
      const first = this.feed.entries.length === 0;
      await this.read(first ? this.feed.toEnd() : this.feed.catchUp(this.mode === "live"));
      await new Promise((resolve) => setTimeout(resolve, restMs));
    }
    this.reading = false;
  }

  private more(label: string, load: () => Promise<void>): HTMLElement {
    const onclick = () => {
      this.go(this.current);
      this.read(load());
    };
    return el("button", { type: "button", className: "more", onclick }, label);
  }

  private async read(change: Promise<void>): Promise<void> {
    const problem = await change.then(() => this.feed.warnings.join(" "), explain);
    Object.assign(this.problem, { textContent: problem, hidden: problem === "" });
    this.list.show(this.feed.entries);
    this.nothing.hidden = this.feed.entries.length > 0 || problem !== "";
    if (this.mode === "live") this.current = this.feed.entries.at(-1);
    this.draw();
  }

  private setMode(mode: Mode): void {
    clearTimeout(this.timer);
    this.mode = mode;
  }

  private go(entry: Entry | undefined): void {
    this.setMode("paused");
    this.current = entry;
    this.draw();
  }

  private goLive(): Promise<void> {
    this.setMode("live");
    return this.read(this.feed.toEnd());
  }

  private index(): number {
    return this.feed.entries.findIndex((entry) => entry.seq === this.current?.seq);
  }

  /** The entry before or after the current one, read from the daemon if need be. */
  private async neighbour(by: 1 | -1): Promise<Entry | undefined> {
    if (!this.feed.entries[this.index() + by])
      await this.read(by > 0 ? this.feed.later() : this.feed.earlier());
    return this.feed.entries[this.index() + by];
  }

  private async step(by: 1 | -1): Promise<void> {
    this.go(this.current);
    this.go((await this.neighbour(by)) ?? this.current);
  }

  private walk(event: KeyboardEvent): void {
    if (event.key === "ArrowUp") this.step(-1);
    else if (event.key === "ArrowDown") this.step(1);
    else if (event.key === "Home") this.go(this.feed.entries[0]);
    else if (event.key === "End") this.goLive();
    else return;
    event.preventDefault();
  }

  /** Plays on from the current entry, or from the very first if that is the last. */
  private async startReplay(): Promise<void> {
    const atEnd = this.index() === this.feed.entries.length - 1 && !this.feed.hasLater;
    this.setMode("replay");
    if (atEnd) await this.read(this.feed.toStart());
    this.play(atEnd ? this.feed.entries[0] : this.current);
  }

  private play(entry: Entry | undefined): void {
    if (this.mode !== "replay") return;
    if (!entry) {
      this.goLive();
      return;
    }
    this.current = entry;
    this.draw();
    clearTimeout(this.timer);
    const stayMs = entry.thumbnail || entry.kind === "alert" ? picturedMs : plainMs;
    this.timer = setTimeout(async () => this.play(await this.neighbour(1)), stayMs);
  }

  private draw(): void {
    const { entries, hasEarlier, hasLater } = this.feed;
    const index = this.index();
    const hadFocus = [this.replay, this.pause].some((control) => control === document.activeElement);
    this.earlier.hidden = !hasEarlier;
    this.later.hidden = !hasLater;
    this.replay.hidden = this.mode === "replay";
    this.pause.hidden = this.mode !== "replay";
    if (hadFocus) (this.mode === "replay" ? this.pause : this.replay).focus();
    this.live.ariaPressed = String(this.mode === "live");
    Object.assign(this.slider, { max: Math.max(entries.length - 1, 0), value: index });
    this.list.mark(this.current);
    const pictured = entries.slice(0, index + 1).findLast((entry) => entry.thumbnail);
    this.stage.show(this.current, pictured);
  }
}
