import { Download, Film, ShieldCheck } from "lucide";
import type { SandboxApi } from "../api/sandbox";
import { button, byId, el, showDialog, undisguised } from "../dom";
import { saveAs } from "../files/transfer";
import { showFailure, showSuccess, showTransfer } from "../shell/toast";

const fileName = (ending: string) => `${byId("name").textContent}-${ending}`;

export function exportButtons(api: SandboxApi): HTMLElement[] {
  const titles = { during: "Saving the timeline", failed: "Could not save the timeline" };
  const save = (format: string) => () =>
    showTransfer(Download, titles, async (transfer) =>
      saveAs(await api.exportTimeline(format, transfer), fileName(`timeline.${format}`)),
    );
  return [
    button(ShieldCheck, "Check for tampering", () => verify(api)),
    button(Download, "Save as web page", save("html")),
    button(Download, "Save as data file", save("jsonl")),
  ];
}

async function verify(api: SandboxApi): Promise<void> {
  try {
    const verdict = await api.verifyTimeline();
    if (verdict.intact) showSuccess("The timeline is intact", "No entry has been changed or taken out.");
    else showFailure("The timeline has been changed", undisguised(verdict.problems.slice(0, 3).join(" ")));
  } catch (error) {
    showFailure("Could not check the timeline", error);
  }
}

export function recordingButton(api: SandboxApi): HTMLButtonElement {
  const titles = { during: "Fetching the recording", failed: "Could not play the recording" };
  return button(Film, "Play recording", () =>
    showTransfer(Film, titles, async (transfer) => play(await api.recording(transfer))),
  );
}

/** The recording is an animated PNG, which starts again whenever it gets a new address. */
function play(recording: Blob): void {
  const film = el("img", { alt: "The recording of the sandbox's screen" });
  const start = () => {
    URL.revokeObjectURL(film.src);
    film.src = URL.createObjectURL(recording.slice(0, recording.size, "image/apng"));
  };
  const form = el(
    "form",
    { method: "dialog" },
    el("h2", {}, "Recording"),
    film,
    el(
      "div",
      {},
      el("button", { type: "button", onclick: start }, "From the start"),
      el("button", { type: "button", onclick: () => saveAs(recording, fileName("recording.png")) }, "Save"),
      el("button", { className: "primary", autofocus: true }, "Close"),
    ),
  );
  start();
  showDialog(el("dialog", { className: "film", ariaLabel: "Recording" }, form)).then(() =>
    URL.revokeObjectURL(film.src),
  );
}
