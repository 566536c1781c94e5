const shortestMs = 250;
const longestMs = 3000;

/** Spaces out attempts to reconnect. */
export class Backoff {
  private delayMs = shortestMs;

  next(): number {
    const delayMs = this.delayMs;
    this.delayMs = Math.min(2 * delayMs, longestMs);
    return delayMs;
  }

  reset(): void {
    this.delayMs = shortestMs;
  }
}
