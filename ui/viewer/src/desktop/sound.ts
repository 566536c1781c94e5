import { Volume2, VolumeX } from "lucide";
import { Backoff } from "../api/backoff";
import { ApiError } from "../api/http";
import type { SandboxApi } from "../api/sandbox";
import type { ViewerMessage } from "../api/types";
import { el, icon } from "../dom";
import { showFailure } from "../shell/toast";
import { Speaker } from "./speaker";

/** The sandbox's sound and its button. Nothing is fetched or played until that is pressed. */
export class Sound {
  readonly button = el("button", { type: "button", id: "sound", onclick: () => this.turn(!this.speaker) });
  private readonly backoff = new Backoff();
  private speaker: Speaker | undefined;
  private socket: WebSocket | undefined;
  private retry: number | undefined;
  private running = false;

  constructor(private readonly api: SandboxApi) {
    this.turn(false);
  }

  /** Sound that is on comes back by itself whenever the sandbox does. */
  setRunning(running: boolean): void {
    if (running === this.running) return;
    this.running = running;
    this.reconnect();
  }

  turn(on: boolean): void {
    this.speaker?.close();
    this.speaker = on ? new Speaker() : undefined;
    const label = el("span", { className: "label" }, on ? "Sound on" : "Sound off");
    this.button.replaceChildren(icon(on ? Volume2 : VolumeX), label);
    Object.assign(this.button, {
      ariaLabel: "Sound",
      ariaPressed: String(on),
      title: on ? "Turn the sandbox's sound off" : "Turn the sandbox's sound on",
    });
    this.reconnect();
  }

  private reconnect(): void {
    clearTimeout(this.retry);
    if (this.socket) Object.assign(this.socket, { onmessage: null, onclose: null }).close();
    this.socket = this.speaker && this.running ? this.api.socket("viewer/sound", "belljar.sound") : undefined;
    if (!this.socket) return;
    this.socket.onmessage = (event) => this.receive(event.data);
    this.socket.onclose = () => {
      this.retry = setTimeout(() => this.reconnect(), this.backoff.next());
    };
  }

  private receive(data: ArrayBuffer | string): void {
    if (typeof data !== "string") {
      this.backoff.reset();
      this.speaker?.play(data);
      return;
    }
    const message: ViewerMessage = JSON.parse(data);
    if (message.type !== "end") return;
    this.turn(false);
    showFailure("Could not turn the sound on", new ApiError(message.error));
  }
}
