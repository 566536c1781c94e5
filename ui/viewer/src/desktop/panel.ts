import { Eye, Maximize, Monitor, Scaling } from "lucide";
import type { SandboxApi } from "../api/sandbox";
import type { Grants, Size, State } from "../api/types";
import { button, el, icon, iconButton } from "../dom";
import { takesKeys } from "../shell/keyboard";
import type { Panel } from "../shell/panel";
import { clipboardButtons } from "./clipboard";
import { fit, onResolutionChange } from "./fit";
import { Marks } from "./marks";
import { releaseOnBlur } from "./release";
import { RemoteScreen } from "./screen";
import { askForSize } from "./size";
import { Sound } from "./sound";

export class DesktopPanel implements Panel {
  readonly name = "Desktop";
  readonly shape = Monitor;
  readonly element = el("div");
  readonly tools: HTMLElement[];
  readonly marks: Marks;
  private readonly frame = el("div", { className: "frame" });
  private readonly none = el(
    "p",
    { className: "empty", hidden: true },
    "This sandbox has no desktop, so there is no screen to show.",
  );
  private readonly screen: RemoteScreen;
  private readonly sound: Sound;
  private readonly resize: HTMLElement;
  private size: Size = { width: 1, height: 1 };

  constructor(api: SandboxApi, grants: Grants) {
    const surface = el("div", { className: grants.view_only ? "surface view-only" : `surface ${takesKeys}` });
    this.screen = new RemoteScreen(api, surface, grants.view_only);
    this.marks = new Marks(grants.view_only ? undefined : surface);
    this.frame.append(
      el("p", { className: "waiting" }, "Connecting to the screen…"),
      surface,
      this.marks.element,
    );
    this.element.append(this.frame, this.none);
    this.tools = grants.clipboard ? clipboardButtons(api, () => this.enter(true)) : [];
    this.sound = new Sound(api);
    this.resize = button(Scaling, "Screen size", () => this.changeSize(api), "Size");
    this.tools.push(this.sound.button, ...(grants.view_only ? [] : [this.resize]));
    this.tools.push(iconButton(Maximize, "Full screen", () => this.toggleFullScreen()));
    if (grants.view_only) {
      this.tools.push(el("span", { className: "pill plain" }, icon(Eye), "View only"));
    }
    releaseOnBlur(surface);
    new ResizeObserver(() => this.layOut()).observe(this.element);
    onResolutionChange(() => this.layOut());
  }

  enter(focus: boolean): void {
    this.layOut();
    if (focus) this.screen.focus();
  }

  start(state: State): void {
    const headless = state.headless === true;
    this.none.hidden = !headless;
    for (const part of [this.frame, ...this.tools]) part.hidden = headless;
    if (headless) return;
    this.size = state.screen;
    this.marks.size = state.screen;
    for (const linuxOnly of [this.sound.button, this.resize]) linuxOnly.hidden = state.os !== "linux";
    this.sound.setRunning(true);
    this.layOut();
    this.screen.start();
  }

  stop(): void {
    this.screen.stop();
    this.sound.setRunning(false);
  }

  close(): void {
    this.sound.turn(false);
  }

  private layOut(): void {
    if (this.element.hidden) return;
    const { scale, sharp } = fit(this.size, this.element.getBoundingClientRect(), devicePixelRatio);
    this.frame.style.width = `${this.size.width * scale}px`;
    this.frame.style.height = `${this.size.height * scale}px`;
    this.frame.classList.toggle("sharp", sharp);
    this.screen.rescale();
  }

  private async changeSize(api: SandboxApi): Promise<void> {
    await askForSize(this.size, this.element.getBoundingClientRect(), (size) => api.setScreen(size));
    this.enter(true);
  }

  private async toggleFullScreen(): Promise<void> {
    // The whole page, so that nothing drawn in the sandbox can pass for the person's own desktop.
    await (document.fullscreenElement
      ? document.exitFullscreen()
      : document.documentElement.requestFullscreen());
    this.enter(true);
  }
}
