import { CircleAlert, CircleCheck, type IconNode, X } from "lucide";
import { explain } from "../api/http";
import { byId, el, icon, iconButton } from "../dom";

const readingTimeMs = 6000;

function show(tone: string, shape: IconNode, content: Node[], close: HTMLElement): HTMLElement {
  const toast = el("div", { className: `toast ${tone}` }, icon(shape), el("div", {}, ...content), close);
  close.addEventListener("click", () => toast.remove());
  byId("toasts").append(toast);
  return toast;
}

function showMessage(tone: string, shape: IconNode, title: string, text: string): HTMLElement {
  const dismiss = iconButton(X, "Dismiss", () => {});
  return show(tone, shape, [el("strong", {}, title), el("p", {}, text)], dismiss);
}

export function showSuccess(title: string, text: string): void {
  const toast = showMessage("good", CircleCheck, title, text);
  setTimeout(() => toast.remove(), readingTimeMs);
}

/** Shows a failure until it is dismissed. */
export function showFailure(title: string, error: unknown): void {
  showMessage("bad", CircleAlert, title, explain(error)).role = "alert";
}

export interface Transfer {
  signal: AbortSignal;
  onProgress(fraction: number): void;
}

/** Shows the progress of `work`, with a button that cancels it. */
export async function showTransfer(
  shape: IconNode,
  titles: { during: string; failed: string },
  work: (transfer: Transfer) => Promise<void>,
): Promise<void> {
  const controller = new AbortController();
  const progress = el("progress", { ariaLabel: titles.during });
  const cancel = iconButton(X, "Cancel", () => controller.abort());
  const toast = show("busy", shape, [el("strong", {}, titles.during), progress], cancel);
  const onProgress = (fraction: number) => {
    progress.value = fraction;
  };
  try {
    await work({ signal: controller.signal, onProgress });
  } catch (error) {
    if (!controller.signal.aborted) showFailure(titles.failed, error);
  } finally {
    toast.remove();
  }
}
