/**
 * Lets go of every key and button when the screen loses the keyboard, since
 * their release will then happen where noVNC cannot see it.
 */
export function releaseOnBlur(surface: HTMLElement): void {
  let last: MouseEvent | undefined;
  const remember = (event: MouseEvent) => {
    last = event;
  };
  for (const type of ["mousedown", "mousemove", "mouseup"] as const) {
    surface.addEventListener(type, remember, { capture: true });
  }
  // noVNC releases keys when the window loses focus, but not when its canvas does.
  surface.addEventListener("focusout", () => dispatchEvent(new Event("blur")));
  addEventListener("blur", () => {
    // During a drag, noVNC listens on the window.
    if (last?.buttons)
      dispatchEvent(new MouseEvent("mouseup", { clientX: last.clientX, clientY: last.clientY }));
  });
}
