import type { JSX } from "preact";
import { navigate } from "../address";
import { asQuery, formatClock, formatDate, formatZone, hour, type Range } from "../chart/time";
import { type Filter, listing, momentOf, withTag } from "./filter";

const presets = { Any: "", "1h": "1h", "12h": "12h", "24h": "24h", "7d": "7d", "30d": "30d" };

interface Props {
  filter: Filter;
  /** What the timeline shows. */
  range: Range | undefined;
  /** The tags of the incidents that are listed. */
  known: string[];
}

export function Filters({ filter, range, known }: Props): JSX.Element {
  const { since, until, tags, ofSource } = filter;
  const custom = until !== "" || !Object.values(presets).includes(since);
  const now = Date.now();
  const addTag = (field: HTMLInputElement): void => {
    const typed = field.value.trim();
    // A bare value, such as the name of a host, is enough if an incident has it.
    const tag = /^[^=]+=/.test(typed) ? typed : known.find((tag) => tag.endsWith(`=${typed}`));
    field.setCustomValidity(tag || !typed ? "" : "Write a label as key=value, such as host=db-1.");
    if (!field.reportValidity() || !tag) return;
    field.value = "";
    navigate(listing({ tag: withTag(tags, tag) }));
  };
  return (
    <div class="incident-filters" role="search">
      <div class="segments" role="group" aria-label="Time range">
        {Object.entries(presets).map(([name, age]) => (
          <button key={name} aria-pressed={!custom && since === age} onClick={() => navigate(listing({ since: age, until: "" }))}>{name}</button>
        ))}
        <button aria-pressed={custom} onClick={() => navigate({ ...asQuery(range ?? { since: now - hour, until: now }), page: "" })}>Range</button>
      </div>
      {custom && <RangeForm key={since + until} since={momentOf(since, now)} until={momentOf(until, now)} />}
      <input
        list="known-labels"
        aria-label="Filter by label"
        placeholder="Filter by label, such as host=db-1"
        onInput={(event) => event.currentTarget.setCustomValidity("")}
        onChange={(event) => addTag(event.currentTarget)}
      />
      <datalist id="known-labels">{known.map((tag) => <option key={tag} value={tag} />)}</datalist>
      {(tags.length > 0 || ofSource) && (
        <div>
          {tags.map((tag) => <button key={tag} class="chip" aria-label={`Remove the filter ${tag}`} onClick={() => navigate(listing({ tag: tags.filter((other) => other !== tag) }))}>{tag} ✕</button>)}
          {ofSource && <button class="chip" aria-label={`Remove the filter source ${ofSource}`} onClick={() => navigate(listing({ ofSource: "" }))}>source {ofSource} ✕</button>}
        </div>
      )}
    </div>
  );
}

/** A time is complete long before it is typed to its end, so the form waits to be sent. */
function RangeForm({ since, until }: { since: number | undefined; until: number | undefined }): JSX.Element {
  const apply = (event: Event): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const [since = "", until = ""] = ["since", "until"].map((name) => form.get(name) as string).map((local) => local && new Date(local).toISOString());
    navigate(listing(until && since > until ? { since: until, until: since } : { since, until }));
  };
  const field = (label: string, name: string, time: number | undefined): JSX.Element => (
    <label>
      {label}
      <input type="datetime-local" name={name} step={1} max="9999-12-30T00:00" defaultValue={time === undefined ? "" : `${formatDate(time)}T${formatClock(time)}`} />
    </label>
  );
  return (
    <form onSubmit={apply}>
      {field("From", "since", since)}
      <span class="faint">{formatZone(since ?? Date.now())}</span>
      {field("To", "until", until)}
      <button>Apply</button>
    </form>
  );
}
