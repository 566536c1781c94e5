import {
  Ban,
  CircleDot,
  FileText,
  Globe,
  Hand,
  type IconNode,
  KeyRound,
  MousePointerClick,
  Power,
  Scissors,
  ShieldCheck,
  SquareTerminal,
  TriangleAlert,
} from "lucide";
import type { Entry } from "../api/types";
import { formatSize } from "../files/table";

export const filters: [label: string, kinds: string][] = [
  ["Everything", ""],
  ["Alerts", "alert"],
  ["Clicks and typing", "action,takeover"],
  ["Sites", "network"],
  ["Commands", "exec"],
  ["Files", "file"],
  ["Approvals and secrets", "approval,secret"],
];

const shapes = new Map<string, IconNode>([
  ["lifecycle", Power],
  ["action", MousePointerClick],
  ["exec", SquareTerminal],
  ["file", FileText],
  ["network", Globe],
  ["secret", KeyRound],
  ["approval", ShieldCheck],
  ["takeover", Hand],
  ["alert", TriangleAlert],
  ["trimmed", Scissors],
]);

export function shapeOf(entry: Entry): IconNode {
  return entry.allowed === false && entry.kind !== "alert" ? Ban : (shapes.get(entry.kind) ?? CircleDot);
}

export function toneOf(entry: Entry): string {
  if (entry.kind === "alert") return "alert";
  if (entry.allowed === false || entry.error) return "bad";
  return entry.allowed ? "good" : "calm";
}

export function whoDid(entry: Entry): string {
  const names = new Map([
    ["owner", "You"],
    ["agent", "The agent"],
    ["built-in agent", "The built-in agent"],
    ["guest", "A program in the sandbox"],
    ["belljar", "Belljar"],
  ]);
  const who = names.get(entry.actor) ?? `The agent “${entry.actor}”`;
  return entry.viewer ? `${who}, in a viewer` : who;
}

const timeOnly = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function when(entry: Entry): string {
  const time = new Date(entry.time);
  return (time.toDateString() === new Date().toDateString() ? timeOnly : dateAndTime).format(time);
}

const outcome = (exitCode: number) =>
  exitCode === 0 ? "It worked" : `It reported a failure (exit code ${exitCode})`;

/** What an entry holds besides its summary. */
export function factsOf(entry: Entry): [label: string, value: string][] {
  const facts: [string, string | number | undefined][] = [
    ["Why", entry.reason],
    ["Problem", entry.error],
    ["Site", entry.host && entry.port ? `${entry.host}, port ${entry.port}` : entry.host],
    ["Command", entry.command],
    ["Result", entry.exit_code === undefined ? undefined : outcome(entry.exit_code)],
    ["File", entry.path],
    ["Size", entry.bytes && formatSize(entry.bytes)],
    ["Secret", entry.secret],
    ["Text", entry.text ?? (entry.length && `Not kept, only its length: ${entry.length}`)],
    ["Entries", entry.count],
  ];
  return facts.flatMap(([label, value]) => (value === undefined ? [] : [[label, String(value)]]));
}
