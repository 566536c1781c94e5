import { byId, el } from "../dom";

const leaveKey = "F8";

/** Marks an element that takes every key, Tab included. */
export const takesKeys = "takes-keys";

/** Gives a way out of such an element, and says so while the keyboard is in one. */
export function offerWayOut(leave: () => void): void {
  const isInside = (target: EventTarget | null) =>
    target instanceof Element && target.closest(`.${takesKeys}`);
  const hint = byId("hint");
  const detail = (text: string) => el("span", { className: "detail" }, text);
  hint.append(
    detail("Your keys go to the sandbox. "),
    "Press ",
    el("kbd", {}, leaveKey),
    " to leave",
    detail(" it."),
  );
  addEventListener("focusin", (event) => hint.classList.toggle("shown", Boolean(isInside(event.target))));
  addEventListener("focusout", () => hint.classList.remove("shown"));
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== leaveKey || !isInside(event.target)) return;
      event.preventDefault();
      event.stopPropagation();
      leave();
    },
    { capture: true },
  );
}
