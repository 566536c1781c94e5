import type { SandboxApi } from "../api/sandbox";
import type { Grants, ViewerMessage } from "../api/types";
import { DesktopPanel } from "../desktop/panel";
import { byId } from "../dom";
import { acceptDrops } from "../files/drop";
import { FilesPanel } from "../files/panel";
import { downloads } from "../files/paths";
import { TerminalPanel } from "../terminal/panel";
import { offerWayOut } from "./keyboard";
import { isRunning } from "./status";
import { Tabs } from "./tabs";

/** All that a link's grants let the person see and do. */
export class Workspace {
  private readonly desktop: DesktopPanel;
  private readonly tabs: Tabs;

  constructor(api: SandboxApi, grants: Grants) {
    this.desktop = new DesktopPanel(api, grants);
    const files = grants.files ? new FilesPanel(api) : undefined;
    const terminal = grants.terminal ? new TerminalPanel(api) : undefined;
    this.tabs = new Tabs(
      this.desktop,
      [files, terminal].filter((panel) => panel !== undefined),
    );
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
      const running = isRunning(message.state);
      if (running) this.desktop.start(message.state.screen);
      else this.desktop.stop();
      this.tabs.setRunning(running);
    } else if (message.type === "pointer") {
      this.desktop.marks.movePointer(message.at);
    } else if (message.type === "click") {
      this.desktop.marks.showClick(message.at);
    }
  }

  pause(): void {
    this.desktop.stop();
    this.tabs.setRunning(false);
  }

  /** Leaves nothing of the sandbox on the page. */
  close(): void {
    this.pause();
    for (const id of ["tabs", "tools", "panels", "toasts"]) byId(id).replaceChildren();
  }
}
