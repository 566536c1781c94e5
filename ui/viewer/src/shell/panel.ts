import type { IconNode } from "lucide";

/** One tab of the viewer. */
export interface Panel {
  readonly name: string;
  readonly shape: IconNode;
  readonly element: HTMLElement;
  /** Buttons for the header while this panel shows. */
  readonly tools?: HTMLElement[];
  /** It needs only the daemon, so it also works while the sandbox does not run. */
  readonly standalone?: boolean;
  /** The panel shows, and can be used. With `focus`, it may take the keyboard. */
  enter(focus: boolean): void;
}
