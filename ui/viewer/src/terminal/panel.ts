import { RotateCw, SquareTerminal } from "lucide";
import type { SandboxApi } from "../api/sandbox";
import { button, el } from "../dom";
import { takesKeys } from "../shell/keyboard";
import type { Panel } from "../shell/panel";
import type { Shell } from "./shell";

export class TerminalPanel implements Panel {
  readonly name = "Terminal";
  readonly shape = SquareTerminal;
  private readonly surface = el("div", { className: `surface ${takesKeys}` });
  private readonly reason = el("span", { role: "status" });
  private readonly restart = button(RotateCw, "New terminal", () => this.enter(true));
  private readonly ended = el("div", { className: "ended", hidden: true }, this.reason, this.restart);
  readonly element = el("div", {}, this.surface, this.ended);
  private shell: Promise<Shell> | undefined;

  constructor(private readonly api: SandboxApi) {}

  async enter(focus: boolean): Promise<void> {
    // xterm.js is most of the page's code, and most visits never need it.
    this.shell ??= import("./shell").then(
      ({ Shell }) => new Shell(this.api, this.surface, (why) => this.end(why)),
    );
    const shell = await this.shell.catch(() => undefined);
    if (!shell) return this.end("The terminal could not be loaded. Reload this page.");
    this.ended.hidden = true;
    shell.connect();
    if (focus) shell.focus();
  }

  private end(reason: string): void {
    this.reason.textContent = reason;
    this.ended.hidden = false;
    if (this.surface.contains(document.activeElement)) this.restart.focus();
  }
}
