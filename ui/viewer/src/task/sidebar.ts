import { Square, X } from "lucide";
import type { SandboxApi } from "../api/sandbox";
import type { Task, TaskStep } from "../api/types";
import { byId, el, icon, iconButton, undisguised } from "../dom";
import { showFailure } from "../shell/toast";

const states = new Map([
  ["running", ["Working", "busy"]],
  ["done", ["Done", "good"]],
  ["stopped", ["Stopped", "calm"]],
  ["limited", ["Limit reached", "calm"]],
  ["refused", ["Refused", "bad"]],
  ["failed", ["Failed", "bad"]],
]);

/** The built-in agent's newest task, step by step, beside whichever tab shows. */
export class TaskSidebar {
  private readonly element = byId("task");
  private readonly title = el("h2");
  private readonly state = el("span", { role: "status" });
  private readonly stop = el("button", { type: "button", className: "stop" }, icon(Square), "Stop");
  private readonly close = iconButton(X, "Close the task's steps", () => this.dismiss());
  private readonly prompt = el("p", { className: "prompt" });
  private readonly steps = el("ol");
  private readonly outcome = el("p", { ariaLive: "polite" });
  private readonly scroller = el(
    "div",
    { className: "steps", tabIndex: 0 },
    this.prompt,
    this.steps,
    this.outcome,
  );
  private readonly usage = el("p", { className: "usage" });
  private id = "";
  private dismissed = "";

  constructor(private readonly api: SandboxApi) {
    this.stop.onclick = () =>
      this.api.stopTask(this.id).catch((error) => showFailure("Could not stop the task", error));
    const head = el("div", { className: "head" }, this.title, this.state, this.stop, this.close);
    this.element.append(head, this.scroller, this.usage);
  }

  /** The task has only the steps that changed. */
  show(task: Task): void {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    const atEnd = task.id !== this.id || scrollHeight - scrollTop - clientHeight < 40;
    if (task.id !== this.id) this.steps.replaceChildren();
    this.id = task.id;
    this.prompt.textContent = task.prompt;
    for (const step of task.steps) {
      const earlier = this.steps.children[step.number - 1];
      if (earlier) earlier.replaceWith(draw(step));
      else this.steps.append(draw(step));
    }
    const running = task.state === "running";
    const [label = task.state, tone = "calm"] = task.waiting ? ["Waiting"] : (states.get(task.state) ?? []);
    Object.assign(this.state, { textContent: label, className: `pill ${tone}` });
    const text = lines(task.waiting ?? task.result ?? "");
    Object.assign(this.outcome, { textContent: text, className: `outcome ${tone}`, hidden: text === "" });
    // The last step's words are the answer, which is shown once.
    this.steps.classList.toggle("answered", task.state === "done" && !task.scripted);
    this.stop.hidden = !running;
    this.close.hidden = running;
    this.title.textContent = task.scripted ? "Demo" : "Task";
    const tokens = task.scripted ? "" : ` · ${task.tokens.toLocaleString()} tokens`;
    this.usage.textContent = `${task.model} · step ${task.step_count} of ${task.max_steps}${tokens}`;
    this.element.hidden = task.id === this.dismissed;
    if (atEnd) this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  /** Until the daemon tells of it again, if it still has it. */
  hide(): void {
    this.element.hidden = true;
  }

  private dismiss(): void {
    this.dismissed = this.id;
    this.hide();
  }
}

function lines(text: string): string {
  return text.split("\n").map(undisguised).join("\n");
}

function draw(step: TaskStep): HTMLElement {
  const parts = (step.actions ?? []).map((action) => el("code", {}, undisguised(action)));
  if (step.text) parts.unshift(el("p", {}, lines(step.text)));
  if (step.problem) parts.push(el("p", { className: "problem" }, lines(step.problem)));
  return el("li", {}, ...parts);
}
