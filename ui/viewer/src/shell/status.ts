import {
  CirclePause,
  CircleStop,
  Hand,
  type IconNode,
  Link2Off,
  LoaderCircle,
  Trash2,
  TriangleAlert,
  Unplug,
} from "lucide";
import { machine } from "../api/session";
import type { Problem, State } from "../api/types";
import { byId, el, icon } from "../dom";

type Tone = "good" | "busy" | "calm" | "bad";

interface Card {
  shape: IconNode;
  tone: Tone;
  title: string;
  text: string;
  percent?: number;
}

byId("isolation").prepend(icon(TriangleAlert));

export function isRunning(state: State): boolean {
  return state.phase === "ready" && !state.suspended;
}

export function showOpening(): void {
  showCard({ shape: LoaderCircle, tone: "busy", title: "Opening the sandbox", text: "" });
}

export function showState(state: State): void {
  document.title = `${machine}${state.name} · Belljar`;
  byId("name").textContent = machine + state.name;
  // Until an accelerator is chosen, nothing is known either way.
  byId("isolation").hidden = state.hardware_isolated || state.accelerator === "";
  byId("past").hidden = !state.deleted;
  if (state.deleted) {
    showPhase("Deleted", "calm");
    byId("status").hidden = true;
    return;
  }
  if (state.shut_out) {
    const text = "It is hidden from the agent, and from this link. It comes back here when they hand back.";
    showPhase("Taken over", "calm");
    showCard({ shape: Hand, tone: "calm", title: "The owner is using this sandbox", text });
    return;
  }
  if (isRunning(state)) {
    showPhase(state.taken_over ? "Taken over" : "Running", "good");
    byId("status").hidden = true;
    return;
  }
  const [phase, card] = describe(state);
  showPhase(phase, card.tone);
  showCard(card);
}

export function showLost(): void {
  showPhase("Reconnecting", "busy");
  showCard({
    shape: Unplug,
    tone: "calm",
    title: "Belljar is not answering",
    text: "This page keeps trying, and carries on by itself when Belljar is back.",
  });
}

export function showEnd(problem: Problem): void {
  // Deleting a sandbox cancels all that is open on it.
  const deleted = problem.code === "cancelled";
  const [title = "", ...rest] = problem.detail.split(/(?<=\.) /);
  showPhase(deleted ? "Deleted" : "Closed", "calm");
  for (const id of ["isolation", "past"]) byId(id).hidden = true;
  showCard({
    shape: deleted ? Trash2 : Link2Off,
    tone: "calm",
    title: title.replace(/\.$/, ""),
    text: [...rest, problem.hint].join(" ").trim(),
  });
}

function describe(state: State): [phase: string, card: Card] {
  if (state.suspended) {
    const text = "Its apps and files are kept. Choose Resume in Belljar, and the desktop comes back here.";
    return ["Suspended", { shape: CirclePause, tone: "calm", title: "This sandbox is suspended", text }];
  }
  if (state.phase === "stopped") {
    const text = `${state.stop_reason ?? ""}\nIf it is started again, it comes back here.`.trim();
    return state.failed
      ? ["Stopped", { shape: TriangleAlert, tone: "bad", title: "This sandbox stopped unexpectedly", text }]
      : ["Stopped", { shape: CircleStop, tone: "calm", title: "This sandbox is stopped", text }];
  }
  const { step: text, percent } = state.progress ?? { step: "", percent: 0 };
  return ["Starting", { shape: LoaderCircle, tone: "busy", title: "Starting your sandbox", text, percent }];
}

function showPhase(text: string, tone: Tone): void {
  Object.assign(byId("phase"), { textContent: text, className: `pill ${tone}`, hidden: false });
}

// The card's parts stay in place, so that progress neither restarts the spinner
// nor makes a screen reader repeat the title.
const badge = el("div", { className: "badge" });
const title = el("h2");
const text = el("p");
const progress = el("progress", { max: 100, ariaLabel: "Progress" });
byId("status").append(el("div", { className: "card" }, badge, title, progress, text));

function showCard(card: Card): void {
  if (title.textContent !== card.title) {
    title.textContent = card.title;
    badge.className = `badge ${card.tone}`;
    badge.replaceChildren(icon(card.shape));
  }
  text.textContent = card.text;
  progress.hidden = card.percent === undefined;
  progress.value = card.percent ?? 0;
  byId("status").hidden = false;
}
