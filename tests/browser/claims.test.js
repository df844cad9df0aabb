// A page claims nothing that is not so.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { field, launch, open, press, see, until, visit } from "./rig.js";
import { PAUSE, call, provider, telegram } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

/** Runs a team whose members' system prompts are their ids in capitals, and opens the run's page. */
async function trace(t, replies, team, options = {}) {
  const model = await provider(replies);
  const { gateway, page } = await open(t, browser, { stubs: [model], ...options });
  const agents = team.agents.map((id) => ({ id, system_prompt: id.toUpperCase() }));
  await gateway.api("agent-teams", { name: "crew", ...team, agents });
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await page.goto(`${gateway.origin}/runs/r1`);
  return { gateway, page, model };
}

test("a bot is connected only once it has answered and while it can send, and a lost post is sent again", async (t) => {
  let resolve;
  const answers = new Promise((given) => (resolve = given));
  const bot = await telegram({ isBlocked: true, answers });
  const { gateway, page } = await open(t, browser, { stubs: [bot], config: "owners = [7]" });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a" }] });
  await page.goto(`${gateway.origin}/channels`);
  const state = page.locator("#channel-telegram header");
  await see(state, "Connecting");
  resolve();
  await see(state, "Connected");
  await see(page, /privacy mode/i);
  bot.say(7, "Ann", "@crew the task");
  await see(state, "The last send failed");
  await see(page.locator("#undelivered"), "Ann · crew");
  await gateway.reach("r1", "done");
  await until(async () => (await page.locator("dd.waiting").innerText()) === "0");
  bot.isBlocked = false;
  await press(page, "Send again");
  await until(() => bot.messages.some((text) => text.includes("Asked: the task")));
  await see(state, "Connected");
  await see(page.locator("#undelivered"), "None in the last 30 days");
});

test("the time that the gateway was down is nobody's time", async (t) => {
  const { gateway, page, model } = await trace(t, { ONE: ["Half", PAUSE] }, { agents: ["one"] });
  await see(page, "Half");
  await gateway.kill();
  await see(page, "The gateway cannot be reached");
  await gateway.start();
  model.release();
  await see(page.locator("h1"), "Done");
  const worked = await page.locator(".figures dd").first().innerText();
  assert.equal(await page.locator(".timeline .axis span").last().innerText(), worked);
  assert.equal(await page.locator(".timeline rect[data-state=stopped]").getAttribute("width"), "0.50%");
});

test("a prompt shows the skills that were sent", async (t) => {
  const files = { "skills/haiku/SKILL.md": "---\nname: haiku\ndescription: Writes three lines.\n---\nCount." };
  const { page, model } = await trace(t, {}, { agents: ["one"], enable_skills: true }, { files });
  await see(page.locator("h1"), "Done");
  await page.reload();
  await page.locator(".call > summary").click();
  await page.getByText("Prompt", { exact: true }).click();
  await see(page.locator(".prompt"), "haiku: Writes three lines.");
  assert.match(JSON.stringify(model.prompts[0]), /haiku: Writes three lines/);
});

test("a swarm is drawn with its ways back", async (t) => {
  const to = (id) => [call("handoff_to_agent", { target_blueprint_id: id, task: "yours" })];
  const replies = { ONE: (calls) => (calls ? ["Done."] : to("two")), TWO: to("one") };
  const { page } = await trace(t, replies, { mode: "swarm", agents: ["one", "two"] });
  await see(page.locator("h1"), "Done");
  assert.deepEqual([await page.locator(".node").count(), await page.locator(".edge[marker-start]").count()], [2, 1]);
});

test("a mesh is drawn with its mail", async (t) => {
  const first = (name, args) => (calls) => (calls ? ["Done."] : [call(name, args)]);
  const start = (name) => [call("task", { subagent_name: name, name, team_name: "all", prompt: "Work." })];
  const replies = {
    LEAD: (calls) => [start("two"), start("one")][calls] ?? ["The answer."],
    ONE: first("send_message", { type: "message", recipient: "two", content: "A draft." }),
  };
  const { gateway, page } = await trace(t, replies, { mode: "mesh", lead: "lead", agents: ["lead", "one", "two"] });
  await see(page.locator("h1"), "Done");
  assert.equal(await page.locator(".edge.mail").count(), 1);
  await page.goto(`${gateway.origin}/teams`);
  await visit(page, "crew");
  assert.equal(await page.locator(".edge.mail[marker-start]").count(), 1);
});

test("a council's failed member is flagged", async (t) => {
  const { gateway, page } = await trace(t, { TWO: 400 }, { mode: "council", agents: ["one", "two", "three"] });
  await see(page.locator("h1"), "Done");
  await see(page.locator(".notice.bad", { hasText: "two" }), "The answer was written without them");
  await page.goto(`${gateway.origin}/runs`);
  await see(page.locator("#r1"), "1 failed");
});

test("a wrong limit that the mode would hide is shown when Save is refused", async (t) => {
  const { gateway, page } = await open(t, browser);
  const { id } = await gateway.api("agent-teams", { name: "net", mode: "mesh", agents: [{ id: "a" }] });
  await page.goto(`${gateway.origin}/teams/${id}`);
  await page.getByText("Limits for one run").click();
  await field(page, "limits.rounds").fill("0");
  await page.getByText("Limits for one run").click();
  await page.getByRole("radio", { name: "Pipeline" }).check();
  await press(page, "Save team");
  await see(field(page, "limits.rounds-field"), "must be above 0");
});
