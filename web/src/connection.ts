// The page's one connection to the gateway; docs/api.md describes its messages. It is a WebSocket, as a
// browser keeps only six HTTP/1.1 requests open to a host, for all its tabs together.
import { applyPatch, type Operation } from "fast-json-patch";

/** The gateway sends something every two seconds. */
const silenceMillis = 6000;
const retryMillis = 1000;
/** The proxy has a new token for a new connection. With the old one, that would be refused and so count as lost. */
const tokenExpired = 4401;

interface Message {
  id?: number;
  value?: unknown;
  patch?: Operation[];
  item?: unknown;
  error?: { message: string };
}

export interface Watcher {
  /** Gets the route's reply whenever that has changed, or each item of a stream. */
  take(data: unknown): void;
  /** Gets what keeps the route from answering, and undefined once it does. */
  report(error: string | undefined): void;
}

interface Watch {
  path: string;
  watcher: Watcher;
  value?: unknown;
}

export type Link = "connecting" | "live" | "lost";

class Connection extends EventTarget {
  link: Link = "connecting";
  #socket: WebSocket | undefined;
  #watches = new Map<number, Watch>();
  #lastId = 0;
  #timer = 0;

  constructor() {
    super();
    this.#open();
  }

  /** Follows a route, across lost connections too, until the returned function is called. */
  watch(path: string, watcher: Watcher): () => void {
    const id = ++this.#lastId;
    this.#watches.set(id, { path, watcher });
    this.#send({ id, path });
    return () => {
      this.#watches.delete(id);
      this.#send({ id });
    };
  }

  #open(): void {
    // It is relative to the page, so that a proxy may serve both under a prefix.
    const socket = (this.#socket = new WebSocket(new URL("../v1/watch", location.href).href.replace(/^http/, "ws")));
    socket.onopen = () => {
      for (const [id, { path, watcher }] of this.#watches) {
        watcher.report(undefined);
        this.#send({ id, path });
      }
    };
    socket.onmessage = (event: MessageEvent<string>) => this.#receive(JSON.parse(event.data) as Message);
    socket.onclose = ({ code }) => (code === tokenExpired ? this.#open() : this.#lose());
    this.#after(silenceMillis, () => this.#lose());
  }

  #receive({ id = 0, value, patch, item, error }: Message): void {
    this.#after(silenceMillis, () => this.#lose());
    this.#become("live");
    const watch = this.#watches.get(id);
    if (!watch) return;
    watch.watcher.report(error?.message);
    if (item) watch.watcher.take(item);
    if (value || patch?.length) {
      watch.value = value ?? applyPatch(watch.value, patch ?? [], false, false).newDocument;
      watch.watcher.take(watch.value);
    }
  }

  #lose(): void {
    // A gateway that has stalled does not answer a close either, so its event is not waited for.
    if (this.#socket) {
      this.#socket.onclose = this.#socket.onmessage = null;
      this.#socket.close();
    }
    this.#become("lost");
    this.#after(retryMillis, () => this.#open());
  }

  #send(message: { id: number; path?: string }): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #after(millis: number, act: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, millis);
  }

  #become(link: Link): void {
    if (link === this.link) return;
    this.link = link;
    this.dispatchEvent(new Event("change"));
  }
}

export const connection = new Connection();
