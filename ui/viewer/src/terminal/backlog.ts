const mostBytes = 4 << 20;

/**
 * Holds output until the terminal can draw it. A page cannot slow a WebSocket
 * down, so in a flood the oldest output goes: it would have scrolled away anyway.
 */
export class Backlog {
  private chunks: Uint8Array[] = [];
  private bytes = 0;
  private drawing = false;

  constructor(private readonly draw: (chunk: Uint8Array, done: () => void) => void) {}

  add(chunk: Uint8Array): void {
    this.chunks.push(chunk);
    this.bytes += chunk.length;
    while (this.bytes > mostBytes) this.bytes -= this.chunks.shift()?.length ?? 0;
    if (!this.drawing) this.drawAll();
  }

  private drawAll(): void {
    const chunks = this.chunks;
    this.chunks = [];
    this.bytes = 0;
    this.drawing = chunks.length > 0;
    for (const chunk of chunks) this.draw(chunk, () => chunk === chunks.at(-1) && this.drawAll());
  }
}
