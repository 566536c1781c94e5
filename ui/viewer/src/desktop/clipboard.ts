import { ClipboardPaste, Copy } from "lucide";
import type { SandboxApi } from "../api/sandbox";
import { button, el, showDialog, undisguised } from "../dom";
import { showFailure, showSuccess } from "../shell/toast";

const previewLength = 80;

/** The only way that text crosses between the two clipboards: one press, one crossing. */
export function clipboardButtons(api: SandboxApi, done: () => void): HTMLElement[] {
  const run = (action: (api: SandboxApi) => Promise<void>, failure: string) => () =>
    action(api)
      .catch((error) => showFailure(failure, error))
      .finally(done);
  return [
    button(ClipboardPaste, "Paste into sandbox", run(pasteIn, "Could not paste"), "Paste"),
    button(Copy, "Copy from sandbox", run(copyOut, "Could not copy"), "Copy"),
  ];
}

async function pasteIn(api: SandboxApi): Promise<void> {
  const text = await navigator.clipboard
    .readText()
    .catch(() =>
      byHand("Paste into sandbox", "Your browser keeps its clipboard private. Paste the text here.", "Send"),
    );
  if (text === undefined) return;
  if (text === "") throw new Error("There is no text to paste. Copy some first.");
  await api.setClipboard(text);
  showSuccess("Ready to paste", "Your text is on the sandbox's clipboard. Press Ctrl+V where you want it.");
}

async function copyOut(api: SandboxApi): Promise<void> {
  const text = await api.clipboard();
  if (text === "")
    throw new Error("The sandbox's clipboard is empty. Select text there and press Ctrl+C first.");
  await navigator.clipboard.writeText(text).then(
    // The sandbox chose this text, so the person sees it before pasting it anywhere.
    () => showSuccess("Copied to your clipboard", preview(text)),
    () =>
      byHand(
        "Copy from sandbox",
        "Your browser keeps its clipboard private. Copy the text from here.",
        "Done",
        text,
      ),
  );
}

function preview(text: string): string {
  const line = undisguised(text.slice(0, previewLength).replace(/\s+/g, " "));
  return text.length > previewLength ? `${line}… (${text.length.toLocaleString()} characters)` : line;
}

/** Shows a text box, for a browser that refuses access to its clipboard. Cancelling gives undefined. */
async function byHand(
  title: string,
  advice: string,
  confirm: string,
  text = "",
): Promise<string | undefined> {
  const box = el("textarea", {
    value: text,
    rows: 6,
    readOnly: text !== "",
    ariaLabel: "Text",
    autofocus: true,
  });
  const buttons = [el("button", { value: "yes", className: "primary" }, confirm)];
  if (!box.readOnly) buttons.unshift(el("button", {}, "Cancel"));
  const form = el(
    "form",
    { method: "dialog" },
    el("h2", {}, title),
    el("p", {}, advice),
    box,
    el("div", {}, ...buttons),
  );
  const answer = showDialog(el("dialog", { ariaLabel: title }, form));
  box.select();
  return (await answer) === "yes" ? box.value : undefined;
}
