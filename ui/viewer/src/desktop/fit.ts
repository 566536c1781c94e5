import type { Size } from "../api/types";

/** How much smaller the picture may be made for the sake of whole pixels. */
const leastShare = 0.85;

/**
 * Fits a screen into a room, in CSS pixels. Text is sharpest when each of the
 * sandbox's pixels is a whole number of the display's, so a scale close to one
 * of those is rounded down to it.
 */
export function fit(screen: Size, room: Size, pixelRatio: number): { scale: number; sharp: boolean } {
  const most = pixelRatio * Math.min(room.width / screen.width, room.height / screen.height);
  const whole = Math.floor(most);
  const magnification = whole >= most * leastShare ? whole : most;
  // From 2 up, uneven pixels show less than blurred ones do.
  return { scale: magnification / pixelRatio, sharp: magnification === whole || magnification >= 2 };
}

/** Reports a change of zoom, or a move to another display. */
export function onResolutionChange(changed: () => void): void {
  const again = () => {
    changed();
    onResolutionChange(changed);
  };
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", again, { once: true });
}
