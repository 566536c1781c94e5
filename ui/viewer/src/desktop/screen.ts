import RFB from "@novnc/novnc";
import { Backoff } from "../api/backoff";
import type { SandboxApi } from "../api/sandbox";

/** noVNC, kept connected from `start` until `stop`. */
export class RemoteScreen {
  private readonly backoff = new Backoff();
  private rfb: RFB | undefined;
  private retry: number | undefined;
  private wanted = false;

  constructor(
    private readonly api: SandboxApi,
    private readonly surface: HTMLElement,
    private readonly viewOnly: boolean,
  ) {}

  start(): void {
    if (this.wanted) return;
    this.wanted = true;
    this.backoff.reset();
    this.connect();
  }

  stop(): void {
    this.wanted = false;
    clearTimeout(this.retry);
    const rfb = this.rfb;
    this.forget();
    rfb?.disconnect();
  }

  focus(): void {
    if (!this.viewOnly) this.rfb?.focus({ preventScroll: true });
  }

  /** Fits the picture to its surface now. noVNC would wait a frame, and misplace a click meanwhile. */
  rescale(): void {
    if (this.rfb) this.rfb.scaleViewport = true;
  }

  private connect(): void {
    const rfb = new RFB(this.surface, this.api.socket("viewer/screen", "belljar.rfb"));
    this.rfb = rfb;
    rfb.viewOnly = this.viewOnly;
    rfb.scaleViewport = true;
    rfb.showDotCursor = true;
    rfb.background = "none";
    rfb.addEventListener("connect", () => {
      this.backoff.reset();
      this.surface.classList.add("connected");
      if (document.activeElement === document.body) this.focus();
    });
    rfb.addEventListener("disconnect", () => {
      if (this.rfb !== rfb) return;
      this.forget();
      this.retry = setTimeout(() => this.connect(), this.backoff.next());
    });
    const canvas = this.surface.querySelector("canvas");
    if (!canvas) return;
    canvas.ariaLabel = "The sandbox's screen";
    canvas.role = this.viewOnly ? "img" : "application";
    if (!this.viewOnly) canvas.tabIndex = 0;
  }

  private forget(): void {
    this.rfb = undefined;
    this.surface.classList.remove("connected");
  }
}
