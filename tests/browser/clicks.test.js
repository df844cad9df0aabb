// A click never lands on what has moved under it.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { answer, field, launch, open, press, say, see } from "./rig.js";
import { PAUSE, call, provider, telegram } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

/**
 * Clicks where `button` is, once `change` has happened there and 200 ms have passed on the page's clock.
 * `change` gets a function that clicks there too. Gives the forms that the last click has sent.
 */
async function clickAfter(page, button, change) {
  await button.click({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  const click = () => page.mouse.click(x + width / 2, y + height / 2);
  await page.mouse.move(x + width / 2, y + height / 2);
  await page.clock.pauseAt(Date.now() + 60_000);
  await change(click);
  await page.clock.runFor(200);
  const isOnButton = await page.evaluate(
    ([x, y]) => Boolean(document.elementFromPoint(x, y).closest("button")),
    [x + width / 2, y + height / 2],
  );
  assert.ok(isOnButton, "the second click must meet a button");
  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.postData()));
  await click();
  await page.evaluate(() => fetch("/assets/logo.svg"));
  await page.clock.resume();
  return [...sent];
}

/** Two clicks, between which the first has had its `effect`. */
function clickTwice(page, button, effect) {
  return clickAfter(page, button, async (click) => {
    await click();
    await effect();
  });
}

const button = (scope, name) => scope.getByRole("button", { name, exact: true }).first();

test("Allow admits one stranger", async (t) => {
  const bot = await telegram();
  const { gateway, page } = await open(t, browser, { stubs: [bot] });
  await page.goto(`${gateway.origin}/chats`);
  for (const [id, name] of [
    [71, "Ann"],
    [72, "Bob"],
  ]) {
    bot.say(id, name, "hello");
    await see(page, name);
  }
  assert.deepEqual(await clickTwice(page, button(page, "Allow"), () => see(page, "Admitted")), []);
  await see(page.locator(".strangers"), "Ann");
});

test("Approve approves one call", async (t) => {
  const model = await provider({ ONE: (calls) => [call("write_file", { path: `file-${calls}`, content: "x" })] });
  const { gateway, page } = await open(t, browser, { stubs: [model], config: '[tools]\napprove = ["write_file"]' });
  await gateway.api("agent-teams", {
    name: "crew",
    agents: [{ id: "a", system_prompt: "ONE", tools: ["write_file"] }],
  });
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await page.goto(`${gateway.origin}/runs/r1`);
  const next = () => see(page.locator(".question"), "file-1");
  assert.deepEqual(await clickTwice(page, button(page, "Approve"), next), []);
});

test("Stop does not retry, and Retry does not stop", async (t) => {
  const { gateway, page } = await open(t, browser, { stubs: [await provider({ ONE: [PAUSE] })] });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a", system_prompt: "ONE" }] });
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await page.goto(`${gateway.origin}/runs/r1`);
  assert.deepEqual(await clickTwice(page, button(page, "Stop"), () => button(page, "Retry").waitFor()), []);
  const shown = await button(page, "Retry").getAttribute("value");
  await press(page, "Retry");
  await press(page, "Stop");
  await gateway.reach("r1", "stopped");
  const retryAsShown = (verb) => fetch("", { method: "POST", body: new URLSearchParams({ do: verb }) });
  assert.equal(await page.evaluate(`(${retryAsShown})("${shown}").then((it) => it.status)`), 409);
});

test("the Retry on a card in the chat does not stop the run", async (t) => {
  const { gateway, page } = await open(t, browser, { stubs: [await provider({ ONE: [PAUSE] })] });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a", system_prompt: "ONE" }] });
  await say(page, "@crew go");
  const card = page.locator(".run-card");
  await press(card, /Stop/);
  assert.deepEqual(await clickTwice(page, button(card, /Retry/), () => button(card, /Stop/).waitFor()), []);
});

test("a Stop that comes as the run ends pays for nothing, and a finished run is redone only when asked", async (t) => {
  const model = await provider({ ONE: [PAUSE, "Done."] });
  const { gateway, page } = await open(t, browser, { stubs: [model] });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a", system_prompt: "ONE" }] });
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await page.goto(`${gateway.origin}/runs/r1`);
  const end = () => Promise.all([model.release(), button(page, "Retry").waitFor()]);
  assert.deepEqual(await clickAfter(page, button(page, "Stop"), end), []);
  const [question] = await Promise.all([answer(page, false), press(page, "Retry")]);
  assert.match(question, /has finished/);
  assert.equal(model.calls.length, 1);
});

test("✕ removes one member", async (t) => {
  const { gateway, page } = await open(t, browser, { viewport: { width: 1280, height: 1400 } });
  const { id } = await gateway.api("agent-teams", { name: "crew", agents: ["a", "b", "c"].map((id) => ({ id })) });
  await page.goto(`${gateway.origin}/teams/${id}`);
  const remove = button(page, "Remove a");
  assert.deepEqual(await clickTwice(page, remove, () => remove.waitFor({ state: "detached" })), []);
});

test("Run starts one trial", async (t) => {
  const { gateway, page } = await open(t, browser);
  await page.goto(`${gateway.origin}/teams/new`);
  await field(page, "goal").fill("go");
  assert.deepEqual(await clickTwice(page, button(page, "Run"), () => page.locator("#trial-r1").waitFor()), []);
});
