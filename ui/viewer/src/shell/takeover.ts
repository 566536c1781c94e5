import { Hand, Undo2 } from "lucide";
import type { SandboxApi } from "../api/sandbox";
import { byId, el, icon } from "../dom";
import { showFailure } from "./toast";

/** The one button with which the owner shuts the agent out, and lets it in again. */
export class Takeover {
  private readonly button = el("button", { type: "button", hidden: true, onclick: () => this.toggle() });
  private takenOver: boolean | undefined;
  private busy = false;

  constructor(
    private readonly api: SandboxApi,
    private readonly onDriving: () => void,
  ) {
    byId("takeover").append(this.button);
    byId("driving").prepend(icon(Hand));
  }

  /** With undefined, nothing is known of the sandbox. */
  show(takenOver: boolean | undefined): void {
    this.takenOver = takenOver;
    this.draw();
  }

  private draw(): void {
    const label = this.takenOver ? "Hand back" : "Take over";
    this.button.replaceChildren(icon(this.takenOver ? Undo2 : Hand), label);
    Object.assign(this.button, {
      hidden: this.takenOver === undefined,
      className: this.takenOver ? "primary" : "",
      title: this.takenOver ? "Let the agent carry on" : "Shut the agent out while you drive",
      ariaDisabled: String(this.busy),
    });
    // It promises that the agent is out, which is so only once the daemon has answered.
    byId("driving").hidden = !this.takenOver || this.busy;
  }

  private async toggle(): Promise<void> {
    if (this.busy) return;
    const take = !this.takenOver;
    this.busy = true;
    this.button.ariaDisabled = "true";
    try {
      await this.api.setTakeover(take);
      if (take) this.onDriving();
    } catch (error) {
      showFailure(take ? "It is not safe to type a password yet" : "Could not hand back", error);
    }
    // A double click must not hand straight back.
    setTimeout(() => {
      this.busy = false;
      this.draw();
    }, 400);
  }
}
