// Names incidents, and sorts them into lanes and groups.
import { minute, parseTime, type Range } from "../chart/time";
import { byName } from "../chart/view";
import type { Incident, IncidentSeries } from "./api";

/** The tags that say where something happened, the most telling first. */
const hostTags = ["host", "hostname", "node", "instance", "pod", "series", "source"];

/** Hosts that are scraped every five minutes see one event that far apart, or twice that if one is slower to show it. */
const together = 10 * minute;
/** A short incident may be over before the next host is scraped. */
const afterwards = minute;

export interface Host {
  /** Differs between namespaces. */
  key: string;
  name: string;
  /** The key=value that names it. Empty if its source does. */
  tag: string;
}

export function hostOf({ namespace, source, tags }: Incident): Host {
  const key = hostTags.find((key) => tags[key]);
  const name = (key && tags[key]) ?? source;
  return { key: `${namespace}/${name}`, name, tag: key ? `${key}=${name}` : "" };
}

export function keyOf({ namespace, id }: { namespace: string; id: string }): string {
  return `${namespace}/${id}`;
}

export function timeOf({ start, end }: Incident): Range {
  return { since: parseTime(start), until: parseTime(end) };
}

export function tagsOf({ tags }: Incident): string[] {
  return Object.entries(tags).map(([key, value]) => `${key}=${value}`).sort();
}

/** A series that has frozen or begun to flutter is within its range, and has no direction. */
export function directionOf({ value, low, high }: IncidentSeries): "above" | "below" | undefined {
  if (Number(value) > Number(high)) return "above";
  return Number(value) < Number(low) ? "below" : undefined;
}

export function countHosts(incidents: Incident[]): number {
  return new Set(incidents.map((incident) => hostOf(incident).key)).size;
}

/**
 * Groups the incidents that began together on several hosts: soon after the group's first, and before the group was over.
 * Any other is a group by itself. The groups, and the incidents in each, are in the order of a list: the latest start first.
 */
export function group(incidents: Incident[]): Incident[][] {
  const groups: (Range & { members: Incident[] })[] = [];
  for (const incident of incidents.toReversed().sort((a, b) => timeOf(a).since - timeOf(b).since)) {
    const { since } = timeOf(incident);
    const until = incident.open ? Infinity : timeOf(incident).until;
    const last = groups.at(-1);
    if (last && since <= Math.min(last.since + together, last.until + afterwards)) {
      last.members.unshift(incident);
      last.until = Math.max(last.until, until);
    } else {
      groups.push({ since, until, members: [incident] });
    }
  }
  return groups.reverse().flatMap(({ members }) => (countHosts(members) > 1 ? [members] : members.map((member) => [member])));
}

export interface Lane {
  host: Host;
  incidents: Incident[];
}

/** Returns a lane for each host. They are sorted by name, so that a new incident does not change their order. */
export function lanesOf(incidents: Incident[]): Lane[] {
  const lanes = new Map<string, Lane>();
  for (const incident of incidents) {
    const host = hostOf(incident);
    const lane = lanes.get(host.key) ?? { host, incidents: [] };
    lane.incidents.push(incident);
    lanes.set(host.key, lane);
  }
  return [...lanes.values()].sort((a, b) => byName(a.host.key, b.host.key));
}
