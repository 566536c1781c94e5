import { type Call, call, parse } from "./http";
import { sandboxPath } from "./session";
import type { Dir, Session, Size, TimelinePage, TimelineQuery, Verdict } from "./types";

/** The routes of the one sandbox that a session opens. */
export class SandboxApi {
  constructor(private readonly session: Session) {}

  async list(path: string): Promise<Dir> {
    return parse(await this.call("GET", "dir", { path }));
  }

  download(path: string, options: Call): Promise<Blob> {
    return this.call("GET", "files", { path }, options);
  }

  async upload(path: string, file: Blob, options: Call): Promise<void> {
    const body = file.slice(0, file.size, "application/octet-stream");
    await this.call("PUT", "files", { path }, { ...options, body });
  }

  async clipboard(): Promise<string> {
    return (await parse<{ text: string }>(await this.call("GET", "clipboard"))).text;
  }

  async setClipboard(text: string): Promise<void> {
    await this.put("clipboard", { text });
  }

  async setScreen(size: Size): Promise<void> {
    await this.put("screen", size);
  }

  async timeline(query: TimelineQuery): Promise<TimelinePage> {
    const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    return parse(await this.call("GET", "timeline", Object.fromEntries(given)));
  }

  thumbnail(name: string): Promise<Blob> {
    return this.call("GET", `timeline/thumbnails/${encodeURIComponent(name)}`);
  }

  async verifyTimeline(): Promise<Verdict> {
    return parse(await this.call("GET", "timeline/verify"));
  }

  exportTimeline(format: string, options: Call): Promise<Blob> {
    return this.call("GET", "timeline/export", { format }, options);
  }

  recording(options: Call): Promise<Blob> {
    return this.call("GET", "recording", {}, options);
  }

  async setTakeover(taken: boolean): Promise<void> {
    await this.call(taken ? "PUT" : "DELETE", "takeover");
  }

  async stopTask(id: string): Promise<void> {
    await this.call("DELETE", `tasks/${encodeURIComponent(id)}`);
  }

  /** A browser cannot set a WebSocket's headers, so the key goes as a second subprotocol. */
  socket(route: string, protocol: string, query: Record<string, string> = {}): WebSocket {
    const url = this.url(route, query).replace(/^http/, "ws");
    const socket = new WebSocket(url, [protocol, `belljar.ticket.${this.session.key}`]);
    socket.binaryType = "arraybuffer";
    return socket;
  }

  private put(route: string, value: object) {
    return this.call(
      "PUT",
      route,
      {},
      { body: new Blob([JSON.stringify(value)], { type: "application/json" }) },
    );
  }

  private call(method: string, route: string, query: Record<string, string> = {}, options?: Call) {
    return call(this.session.key, method, this.url(route, query), options);
  }

  private url(route: string, query: Record<string, string>): string {
    const url = new URL(`${sandboxPath}/${route}`, location.origin);
    url.search = new URLSearchParams(query).toString();
    return url.href;
  }
}
