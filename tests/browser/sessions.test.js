// Nothing leaks from one session of the chat into another.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { answer, launch, open, press, say, see, tab, until } from "./rig.js";
import { PAUSE, provider } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

const newSession = (page) => Promise.all([page.waitForEvent("load"), press(page, "New session")]);
const transcript = (page) => page.getByRole("log").innerText();

/** A session in which a run waits for an approval. */
async function waiting(t) {
  const { gateway, page } = await open(t, browser);
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a", approval: true }] });
  await say(page, "@crew go");
  await page.locator(".asks").waitFor();
  return { gateway, page };
}

test("deleting a session stops its answer, which appears in no other", async (t) => {
  const model = await provider({ "": (calls) => (calls ? ["Fresh."] : ["Secret", PAUSE, " answer."]) });
  const { gateway, page } = await open(t, browser, { stubs: [model] });
  await say(page, "first words");
  await see(page, "Secret");
  await newSession(page);
  await Promise.all([answer(page, true), press(page, "Delete first words")]);
  await gateway.reach("r1", "stopped");
  model.release();
  await say(page, "second words");
  await see(page, "Fresh.");
  assert.doesNotMatch(await transcript(page), /Secret/);
});

test("a session that the API deletes stops no run, and its posts appear in no other", async (t) => {
  const model = await provider({ ONE: ["Secret", PAUSE, " answer."] });
  const { gateway, page } = await open(t, browser, { stubs: [model] });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a", system_prompt: "ONE" }] });
  await say(page, "@crew go");
  await see(page, "Secret");
  await gateway.api(`chat/sessions/${page.url().split("/").pop()}`, undefined, "DELETE");
  await see(page, "This session has been deleted");
  await newSession(page);
  model.release();
  await gateway.reach("r1", "done");
  await say(page, "hello");
  await see(page, "Noted.");
  assert.doesNotMatch(await transcript(page), /Secret|r1/);
});

test("/stop means only this session's runs, and the list shows which session waits", async (t) => {
  const { gateway, page } = await waiting(t);
  await newSession(page);
  await see(page.locator(".session", { hasText: "@crew go" }), "Waiting");
  await say(page, "/stop");
  await page.locator(".message:not(.mine)").waitFor();
  assert.equal((await gateway.api("runs/r1")).status, "waiting");
});

test("/clear stops a waiting run, and its posts do not come back", async (t) => {
  const { gateway, page } = await waiting(t);
  await say(page, "/clear");
  await gateway.reach("r1", "stopped");
  await say(page, "hello");
  await see(page, "Asked: hello");
  assert.doesNotMatch(await transcript(page), /r1/);
});

test("each tab keeps its session and its draft, and /new moves only its own", async (t) => {
  const { page } = await open(t, browser);
  await say(page, "first words");
  await see(page, "Asked: first words");
  await page.locator("#text").fill("for the first");
  const other = await tab(page, page.url());
  await Promise.all([other.waitForEvent("load"), say(other, "/new")]);
  assert.notEqual(other.url(), page.url());
  await press(page, "Send");
  await see(page, "Asked: for the first");
  assert.doesNotMatch(await transcript(other), /first/);

  await press(page, "Rename first words");
  await page.getByLabel("The session's name").fill("Plans");
  await page.keyboard.press("Enter");
  await until(async () => (await other.locator("#sessions").innerText()).includes("Plans"));
});
