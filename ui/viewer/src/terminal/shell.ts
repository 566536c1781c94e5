import "./adopted-style";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { SandboxApi } from "../api/sandbox";
import type { TerminalMessage } from "../api/types";
import { Backlog } from "./backlog";

/** The most that one message to the daemon holds. A long paste takes several. */
const chunkBytes = 16 * 1024;

/** xterm.js, joined to one shell after another. */
export class Shell {
  private readonly terminal = new Terminal({
    fontFamily: 'ui-monospace, "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace',
    fontSize: 14,
    cursorBlink: true,
    scrollback: 5000,
    theme: { background: "#0d1418", foreground: "#dde5ec" },
    // A guest's link would open in the person's own browser, outside the sandbox.
    linkHandler: { activate() {} },
  });
  private readonly fit = new FitAddon();
  private readonly backlog = new Backlog((chunk, done) => this.terminal.write(chunk, done));
  private socket: WebSocket | undefined;
  private unsent: (string | Uint8Array<ArrayBuffer>)[] = [];

  constructor(
    private readonly api: SandboxApi,
    parent: HTMLElement,
    private readonly onEnd: (reason: string) => void,
  ) {
    this.terminal.loadAddon(this.fit);
    this.terminal.open(parent);
    this.terminal.onData((text) => this.sendBytes(new TextEncoder().encode(text)));
    this.terminal.onBinary((bytes) => this.sendBytes(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
    this.terminal.onResize((size) => this.send(JSON.stringify({ type: "resize", ...size })));
    new ResizeObserver(() => parent.offsetParent && this.fit.fit()).observe(parent);
  }

  focus(): void {
    this.terminal.focus();
  }

  /** Starts a shell, unless one is running. */
  connect(): void {
    if (this.socket) return;
    this.terminal.reset();
    this.fit.fit();
    const size = { cols: String(this.terminal.cols), rows: String(this.terminal.rows) };
    const socket = this.api.socket("terminal", "belljar.terminal", size);
    let reason = "The connection to this terminal was lost.";
    this.socket = socket;
    socket.onopen = () => {
      for (const message of this.unsent.splice(0)) socket.send(message);
    };
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data !== "string") return this.backlog.add(new Uint8Array(data));
      const message: TerminalMessage = JSON.parse(data);
      reason = message.type === "error" ? message.error.detail : "This terminal has ended.";
    };
    socket.onclose = () => {
      this.socket = undefined;
      this.unsent = [];
      this.onEnd(reason);
    };
  }

  private sendBytes(bytes: Uint8Array<ArrayBuffer>): void {
    for (let start = 0; start < bytes.length; start += chunkBytes) {
      this.send(bytes.subarray(start, start + chunkBytes));
    }
  }

  private send(message: string | Uint8Array<ArrayBuffer>): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(message);
    else if (this.socket) this.unsent.push(message);
  }
}
