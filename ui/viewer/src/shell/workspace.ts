import type { SandboxApi } from "../api/sandbox";
import type { Grants, State, ViewerMessage } from "../api/types";
import { DesktopPanel } from "../desktop/panel";
import { byId } from "../dom";
import { acceptDrops } from "../files/drop";
import { FilesPanel } from "../files/panel";
import { downloads } from "../files/paths";
import { TaskSidebar } from "../task/sidebar";
import { TerminalPanel } from "../terminal/panel";
import { TimelinePanel } from "../timeline/panel";
import { offerWayOut } from "./keyboard";
import { isRunning, showState } from "./status";
import { Tabs } from "./tabs";
import { Takeover } from "./takeover";

/** All that a link's grants let the person see and do. */
export class Workspace {
  private readonly desktop: DesktopPanel;
  private readonly tabs: Tabs;
  private readonly timeline: TimelinePanel | undefined;
  private readonly takeover: Takeover | undefined;
  private readonly task: TaskSidebar | undefined;

  constructor(api: SandboxApi, grants: Grants) {
    this.desktop = new DesktopPanel(api, grants);
    const files = grants.files ? new FilesPanel(api) : undefined;
    const terminal = grants.terminal ? new TerminalPanel(api) : undefined;
    if (grants.owner) {
      this.timeline = new TimelinePanel(api);
      this.task = new TaskSidebar(api);
      this.takeover = new Takeover(api, () => this.tabs.select(this.desktop, true));
    }
    this.tabs = new Tabs(
      this.desktop,
      [files, terminal, this.timeline].filter((panel) => panel !== undefined),
    );
    if (this.timeline && new URLSearchParams(location.search).get("show") === "timeline") {
      this.tabs.select(this.timeline, false);
    }
    offerWayOut(() => this.tabs.focus());
    if (files) {
      acceptDrops(
        () => (this.tabs.current === files ? files.folder : downloads),
        (folder, items) => files.add(folder, items),
      );
    }
  }

  receive(message: ViewerMessage): void {
    if (message.type === "state") {
      this.follow(message.state);
    } else if (message.type === "timeline") {
      this.timeline?.changed();
    } else if (message.type === "task") {
      this.task?.show(message.task);
    } else if (message.type === "pointer") {
      this.desktop.marks.movePointer(message.at);
    } else if (message.type === "click") {
      this.desktop.marks.showClick(message.at);
    }
  }

  private follow(state: State): void {
    showState(state);
    const running = isRunning(state) && !state.shut_out;
    if (running) this.desktop.start(state);
    else this.desktop.stop();
    this.tabs.setReach(running ? "sandbox" : "daemon");
    this.takeover?.show(state.deleted ? undefined : state.taken_over);
    this.timeline?.follow(state);
    if (state.deleted && this.timeline) this.tabs.showOnly(this.timeline);
  }

  pause(): void {
    this.task?.hide();
    this.desktop.stop();
    this.tabs.setReach("nothing");
    this.takeover?.show(undefined);
  }

  /** Leaves nothing of the sandbox on the page. */
  close(): void {
    this.pause();
    this.desktop.close();
    for (const id of ["tabs", "tools", "panels", "task", "toasts"]) byId(id).replaceChildren();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  }
}
