// The real gateway and a real Chromium. Nothing here waits for a time, only for a condition.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const TOKEN = "a-token-for-tests";
const PATIENCE_MS = 60_000;

const output = (command, ...args) => execFileSync(command, args, { encoding: "utf8" }).trim();
const targetFolder = () => JSON.parse(output("cargo", "metadata", "--no-deps", "--format-version=1")).target_directory;
const binary = process.env.TEAMGATE_BINARY ?? join(targetFolder(), "debug", "teamgate");

export class Gateway {
  #folder = mkdtempSync(join(tmpdir(), "teamgate-"));
  #port = 0;
  #process;

  constructor(config = "") {
    this.config = config;
  }

  /** Puts a file into the gateway's folder. */
  write(path, text) {
    mkdirSync(dirname(join(this.#folder, path)), { recursive: true });
    writeFileSync(join(this.#folder, path), text);
  }

  /** A command on this gateway's store. It sees none of the environment's keys. */
  command(...args) {
    const file = join(this.#folder, "config.toml");
    writeFileSync(
      file,
      `data_dir = "data"\n[http]\nlisten = "127.0.0.1:${this.#port}"\ntoken = "${TOKEN}"\n${this.config}`,
    );
    return spawn(binary, ["--config", file, ...args], { env: {} });
  }

  /** A second start takes the same port. */
  async start() {
    this.#process = this.command();
    const log = [];
    for await (const line of createInterface(this.#process.stderr)) {
      log.push(line);
      const [link] = /http:\S+sign-in\S+/.exec(line) ?? [];
      if (!link) continue;
      ({ href: this.link, origin: this.origin, port: this.#port } = new URL(link));
      break;
    }
    assert.match(log.join("\n"), /sign-in/);
    this.#process.stderr.resume();
  }

  async kill() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  async close() {
    await this.kill();
    rmSync(this.#folder, { recursive: true });
  }

  async api(path, body, method = body ? "POST" : "GET") {
    const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
    const response = await fetch(`${this.origin}/api/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    assert.ok(response.ok, `${path}: ${response.status}`);
    return response.status === 204 ? undefined : response.json();
  }

  /** Waits until the run has this status. */
  reach(run, status) {
    return until(async () => (await this.api(`runs/${run}`)).status === status);
  }
}

export function launch() {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath: output("which", "chromium"), args });
}

/**
 * A gateway with these stubs, and a page that has opened its link.
 * The test fails if a script throws, the policy is broken or anything is asked of another host.
 */
export async function open(t, browser, { stubs = [], config = "", files = {}, ...options } = {}) {
  const gateway = new Gateway([...stubs.map((stub) => stub.config), config].join("\n"));
  for (const [path, text] of Object.entries(files)) gateway.write(path, text);
  const context = await browser.newContext({ locale: "en-US", ...options });
  const faults = [];
  t.after(async () => {
    await context.close();
    await gateway.close();
    stubs.forEach((stub) => stub.close());
    assert.deepEqual(faults, []);
  });
  await gateway.start();
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
  context.on("request", (request) => request.url().startsWith(gateway.origin) || faults.push(request.url()));
  const page = await context.newPage();
  await page.goto(gateway.link);
  return { gateway, page };
}

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).first().click();
export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export const field = (page, name) => page.locator(`[id="${name}"]`);

export async function until(holds) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `it never came to: ${holds}`);
    await sleep(25);
  }
}

/** Another tab of the same browser. */
export async function tab(page, address) {
  const other = await page.context().newPage();
  await other.goto(address);
  return other;
}

/** Holds back the answers to the page's forms until the function that it returns is called. */
export async function slowLink(page) {
  let resolve;
  const promise = new Promise((given) => (resolve = given));
  await page.route("**/*", async (route) => {
    if (route.request().method() === "POST") await promise;
    await route.continue();
  });
  return resolve;
}

/** Answers the page's next question, and gives its text. */
export async function answer(page, accepts) {
  const dialog = await page.waitForEvent("dialog");
  await (accepts ? dialog.accept() : dialog.dismiss());
  return dialog.message();
}

/** Follows a link, and waits for the scripts of its page. */
export function visit(page, name) {
  return Promise.all([page.waitForEvent("load"), page.getByRole("link", { name, exact: true }).first().click()]);
}

export async function say(page, text) {
  await page.locator("#text").fill(text);
  await page.keyboard.press("Control+Enter");
}
