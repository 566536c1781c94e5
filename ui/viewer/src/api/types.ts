// The daemon's messages, as app/client defines them.

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Problem {
  status: number;
  code: string;
  detail: string;
  hint?: string;
}

export interface Grants {
  view_only: boolean;
  clipboard: boolean;
  files: boolean;
  terminal: boolean;
  owner: boolean;
}

export interface Session {
  key: string;
  grants: Grants;
}

export interface State {
  name: string;
  phase: string;
  suspended: boolean;
  progress?: { step: string; percent: number };
  stop_reason?: string;
  failed: boolean;
  accelerator: string;
  hardware_isolated: boolean;
  screen: Size;
  taken_over: boolean;
  shut_out: boolean;
  record: boolean;
  os?: string;
  headless?: boolean;
  deleted?: boolean;
}

export type ViewerMessage =
  | { type: "state"; state: State }
  | { type: "pointer" | "click"; at: Point }
  | { type: "timeline"; seq: number }
  | { type: "task"; task: Task }
  | { type: "end"; error: Problem };

/** A run of the built-in agent. The model's words may come from a page that it read. */
export interface Task {
  id: string;
  prompt: string;
  model: string;
  scripted?: boolean;
  state: string;
  waiting?: string;
  result?: string;
  step_count: number;
  max_steps: number;
  tokens: number;
  steps: TaskStep[];
}

export interface TaskStep {
  number: number;
  text?: string;
  actions?: string[];
  problem?: string;
}

export type TerminalMessage = { type: "exit"; exit_code: number } | { type: "error"; error: Problem };

/** One entry of the timeline. Its text may come from the guest. */
export interface Entry {
  seq: number;
  time: string;
  kind: string;
  actor: string;
  summary: string;
  host?: string;
  port?: number;
  allowed?: boolean;
  reason?: string;
  path?: string;
  bytes?: number;
  secret?: string;
  viewer?: boolean;
  at?: Point;
  text?: string;
  length?: number;
  command?: string;
  exit_code?: number;
  error?: string;
  count?: number;
  thumbnail?: string;
  screen?: Size;
}

export interface TimelineQuery {
  after?: number;
  before?: number;
  newest?: boolean;
  kind?: string;
}

export interface TimelinePage {
  events: Entry[];
  more: boolean;
  warnings: string[];
}

export interface Verdict {
  intact: boolean;
  problems: string[];
}

export interface DirEntry {
  name: string;
  type: string;
  size: number;
  modified_at: string;
}

export interface Dir {
  path: string;
  entries: DirEntry[];
  truncated: boolean;
}
