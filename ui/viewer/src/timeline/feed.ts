import type { SandboxApi } from "../api/sandbox";
import type { Entry, TimelineQuery } from "../api/types";

/** How many entries the page holds. The rest are a button away. */
const most = 1000;

/** A stretch of the timeline that can be moved along it. Each change waits for the one before. */
export class Feed {
  entries: Entry[] = [];
  hasEarlier = false;
  hasLater = false;
  warnings: string[] = [];
  /** The kinds that are wanted, joined by commas. Empty is all. */
  kind = "";
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly api: SandboxApi) {}

  toEnd(): Promise<void> {
    return this.inTurn(() => this.jump(true));
  }

  toStart(): Promise<void> {
    return this.inTurn(() => this.jump(false));
  }

  earlier(): Promise<void> {
    return this.inTurn(async () => {
      const page = await this.read({ before: this.entries[0]?.seq ?? 0, newest: true });
      const entries = [...page.events, ...this.entries];
      this.hasEarlier = page.more;
      this.hasLater ||= entries.length > most;
      this.entries = entries.slice(0, most);
    });
  }

  later(): Promise<void> {
    return this.inTurn(() => this.extend());
  }

  /** Takes in what is new. Unless `following`, nothing that is held goes to make room. */
  catchUp(following: boolean): Promise<void> {
    return this.inTurn(async () => {
      if (!following && (this.hasLater || this.entries.length > most / 2)) {
        this.hasLater = true;
        return;
      }
      await this.extend();
      if (following && this.hasLater) await this.jump(true);
    });
  }

  private async extend(): Promise<void> {
    const page = await this.read({ after: this.entries.at(-1)?.seq ?? 0 });
    const entries = [...this.entries, ...page.events];
    this.hasLater = page.more;
    this.hasEarlier ||= entries.length > most;
    this.entries = entries.slice(-most);
  }

  private async jump(newest: boolean): Promise<void> {
    const page = await this.read({ newest });
    this.entries = page.events;
    this.hasEarlier = newest && page.more;
    this.hasLater = !newest && page.more;
  }

  private async read(query: TimelineQuery) {
    const page = await this.api.timeline({ ...query, kind: this.kind });
    this.warnings = page.warnings;
    return page;
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.turn.then(change);
    this.turn = done.catch(() => {});
    return done;
  }
}
