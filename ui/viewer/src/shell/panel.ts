import type { IconNode } from "lucide";

/** One tab of the viewer. */
export interface Panel {
  readonly name: string;
  readonly shape: IconNode;
  readonly element: HTMLElement;
  /** Buttons for the header while this panel shows. */
  readonly tools?: HTMLElement[];
  /** The panel shows, and the sandbox runs. With `focus`, it may take the keyboard. */
  enter(focus: boolean): void;
}
