import { MousePointer2 } from "lucide";
import type { Point, Size } from "../api/types";
import { el, icon } from "../dom";

/** How many of the person's latest mouse positions the sandbox may still be echoing. */
const trailLength = 64;
/** How far an echo may be off through rounding, in the sandbox's pixels. */
const slack = 2;

/** Draws the sandbox's pointer and the agent's clicks over the screen. */
export class Marks {
  private readonly pointer = el("div", { className: "pointer", hidden: true }, icon(MousePointer2));
  readonly element = el("div", { className: "marks", ariaHidden: "true" }, this.pointer);
  size: Size = { width: 1, height: 1 };
  private trail: Point[] = [];

  /** Over `driven`, the person's own mouse is the pointer, and a second one would trail it. */
  constructor(driven?: HTMLElement) {
    for (const type of ["mousemove", "mousedown"] as const) {
      driven?.addEventListener(type, (event) => this.followMouse(event), { capture: true });
    }
  }

  movePointer(at: Point): void {
    this.place(this.pointer, at);
    this.pointer.hidden = this.trail.some((own) => Math.hypot(own.x - at.x, own.y - at.y) <= slack);
  }

  showClick(at: Point): void {
    // A hidden tab runs no animations, so its rings would pile up.
    if (document.hidden || this.element.offsetParent === null) return;
    const ring = el("div", { className: "click" });
    ring.addEventListener("animationend", (event) => event.animationName === "fade" && ring.remove());
    ring.addEventListener("animationcancel", () => ring.remove());
    this.place(ring, at);
    this.element.prepend(ring);
    this.trail = [];
    this.movePointer(at);
  }

  private followMouse(event: MouseEvent): void {
    const box = this.element.getBoundingClientRect();
    const scale = this.size.width / box.width;
    const at = { x: (event.clientX - box.left) * scale, y: (event.clientY - box.top) * scale };
    this.trail = [at, ...this.trail.slice(0, trailLength)];
    this.pointer.hidden = true;
  }

  private place(mark: HTMLElement, at: Point): void {
    mark.style.left = `${(100 * at.x) / this.size.width}%`;
    mark.style.top = `${(100 * at.y) / this.size.height}%`;
  }
}
