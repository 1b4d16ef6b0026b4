// Runs `bitflowctl local up --demo`, and a browser to look at it.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchBrowser } from "./browser.js";

const bitflowctl = join(process.env.BITFLOW_TEST_BIN ?? "../bin", "bitflowctl");

/** Resolves with the first match of the pattern in what the program prints. */
function printed(program, pattern) {
  return new Promise((resolve, reject) => {
    let text = "";
    const read = (chunk) => {
      const match = pattern.exec((text += chunk));
      if (match) resolve(match);
    };
    program.stdout.on("data", read);
    program.stderr.on("data", read);
    program.on("error", reject).on("exit", () => reject(new Error(`${program.spawnfile} ended:\n${text}`)));
  });
}

export class Demo {
  #dir = mkdtempSync(join(tmpdir(), "bitflow-web-"));
  #programs = [];
  #flags;
  #kubectl;

  /** Takes further arguments for `local up`, such as "--data", DIR. */
  constructor(...flags) {
    this.#flags = flags;
  }

  async start() {
    const up = this.#run(bitflowctl, "local", "up", "--demo", "--dir", this.#dir, ...this.#flags);
    const [, kubectl, dashboard] = await printed(up, /Look around: +(\S+) .*Dashboard: +(\S+).*anomaly_score=/s);
    const [, api] = await printed(this.#run(kubectl, "proxy", "--port=0", "--kubeconfig", join(this.#dir, "kubeconfig")), /serve on (\S+)\n/);
    this.#kubectl = kubectl;
    this.dashboard = dashboard;
    this.api = `http://${api}/apis`;
    this.browser = await launchBrowser();
  }

  #run(program, ...args) {
    this.#programs.push(spawn(program, args));
    return this.#programs.at(-1);
  }

  async stop() {
    await this.#end();
    rmSync(this.#dir, { recursive: true });
  }

  /** Starts it again in the same folder. */
  async restart() {
    await this.#end();
    await this.start();
  }

  async #end() {
    await this.browser?.close();
    const running = this.#programs.splice(0).filter((program) => program.pid && program.exitCode === null);
    await Promise.all(running.map((program) => program.kill() && once(program, "exit")));
  }

  /** Sends a signal to one of the cluster's programs. */
  signal(program, signal) {
    process.kill(Number(readFileSync(join(this.#dir, "pids", program), "utf8")), signal);
  }

  /** Runs kubectl, and returns what it prints. An argument that is an object is given as JSON. */
  kubectl(...args) {
    const words = args.map((arg) => (typeof arg === "string" ? arg : JSON.stringify(arg)));
    return execFileSync(this.#kubectl, [...words, "--kubeconfig", join(this.#dir, "kubeconfig")], { encoding: "utf8" });
  }

  addSource(name, labels, url) {
    return this.create("bitflow-sources", { kind: "BitflowSource", metadata: { name, labels }, spec: { url } });
  }

  addStep(name, spec) {
    const template = { spec: { containers: [{ name: "main", image: "bitflow-step", args: ["sink"] }] } };
    return this.create("bitflow-steps", { kind: "BitflowStep", metadata: { name }, spec: { template, ...spec } });
  }

  addRegion(name, spec) {
    return this.create("bitflow-regions", { kind: "BitflowRegion", metadata: { name }, spec });
  }

  addFunction(name, python) {
    execFileSync(bitflowctl, ["function", "create", name, "--env", "python", "--code", "-", "--kubeconfig", join(this.#dir, "kubeconfig")], { input: python });
  }

  addWorkflow(name, flows) {
    return this.create("workflows", { kind: "Workflow", metadata: { name }, spec: { spec: flows } }, "serverless.tass.io/v1alpha1");
  }

  /** Creates any object in the namespace, given its resource's plural. */
  async create(resource, object, apiVersion = "bitflow.com/v1") {
    const body = JSON.stringify({ apiVersion, ...object });
    const response = await fetch(`${this.api}/${apiVersion}/namespaces/default/${resource}`, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const reply = await response.text();
    if (!response.ok) throw new Error(reply);
  }
}
