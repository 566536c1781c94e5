import { button, byId } from "../dom";
import type { Panel } from "./panel";

/** How much can be reached: nothing, the daemon, or the running sandbox too. */
export type Reach = "nothing" | "daemon" | "sandbox";

/** The tab strip, with the arrow keys that WAI-ARIA gives it. */
export class Tabs {
  private readonly tabs = new Map<Panel, HTMLButtonElement>();
  private reach: Reach = "nothing";

  constructor(
    public current: Panel,
    others: Panel[],
  ) {
    for (const panel of [current, ...others]) this.add(panel);
    byId("tabs").hidden = others.length === 0;
    byId("tabs").onkeydown = (event) => this.step(event);
    this.select(current, false);
  }

  setReach(reach: Reach): void {
    const worked = this.works(this.current);
    this.reach = reach;
    this.enable();
    if (!worked && this.works(this.current)) this.current.enter(true);
  }

  private works(panel: Panel): boolean {
    return this.reach === "sandbox" || (this.reach === "daemon" && panel.standalone === true);
  }

  private enable(): void {
    byId("tabs").inert = ![...this.tabs.keys()].some((panel) => this.works(panel));
    for (const id of ["tools", "panels"]) byId(id).inert = !this.works(this.current);
  }

  /** Puts the keyboard on the first control of the header. */
  focus(): void {
    const first =
      this.tabs.size > 1 ? this.tabs.get(this.current) : this.current.tools?.find((tool) => !tool.hidden);
    first?.focus();
  }

  private add(panel: Panel): void {
    const id = panel.name.toLowerCase();
    const tab = button(panel.shape, panel.name, () => this.select(panel, true));
    Object.assign(tab, { id: `${id}-tab`, role: "tab" });
    tab.setAttribute("aria-controls", id);
    Object.assign(panel.element, { id, role: "tabpanel", ariaLabel: panel.name });
    this.tabs.set(panel, tab);
    byId("tabs").append(tab);
    byId("panels").append(panel.element);
  }

  select(chosen: Panel, focus: boolean): void {
    this.current = chosen;
    for (const [panel, tab] of this.tabs) {
      panel.element.hidden = panel !== chosen;
      tab.ariaSelected = String(panel === chosen);
      tab.tabIndex = panel === chosen ? 0 : -1;
    }
    byId("tools").replaceChildren(...(chosen.tools ?? []));
    this.enable();
    if (this.works(chosen)) chosen.enter(focus);
  }

  showOnly(panel: Panel): void {
    byId("tabs").hidden = true;
    this.select(panel, false);
  }

  private step(event: KeyboardEvent): void {
    const panels = [...this.tabs.keys()];
    const index = panels.indexOf(this.current);
    const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    const panel = target === undefined ? undefined : panels.at(target % panels.length);
    if (!panel) return;
    event.preventDefault();
    this.select(panel, false);
    this.focus();
  }
}
