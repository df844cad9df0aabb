// No edit is lost in silence.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { answer, field, launch, open, press, see, slowLink, tab, until } from "./rig.js";
import { call, provider } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

/** The editor of a team of `a` and `b`. */
async function edit(t, team = {}, options = {}) {
  const { gateway, page } = await open(t, browser, options);
  const { id } = await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a" }, { id: "b" }], ...team });
  await page.goto(`${gateway.origin}/teams/${id}`);
  return { gateway, page, id, stored: () => gateway.api(`agent-teams/${id}`) };
}

async function save(page, button = "Save team") {
  await press(page, button);
  await page.waitForURL("**/teams");
}

test("the second of two tabs is shown the conflict, and replaces the team only when told to", async (t) => {
  const { page, stored } = await edit(t);
  const other = await tab(page, page.url());
  await press(other, "Add member");
  await field(other, "member.id").fill("theirs");
  await save(other);
  await field(page, "description").fill("mine");
  await press(page, "Save team");
  await page.locator("#conflict:focus").waitFor();
  await see(page.locator("#conflict"), "a, b, theirs");
  assert.equal((await stored()).agents.length, 3);
  await save(page, "Replace it with mine");
  assert.equal((await stored()).description, "mine");
});

test("a team that was deleted elsewhere is saved anew", async (t) => {
  const { gateway, page, id } = await edit(t);
  await gateway.api(`agent-teams/${id}`, undefined, "DELETE");
  await field(page, "description").fill("still here");
  await press(page, "Save team");
  await save(page, "Save it anew");
  await see(page, "still here");
});

test("signing out asks about unsaved edits, and clears drafts", async (t) => {
  const { gateway, page } = await open(t, browser);
  await page.locator("#text").fill("a private draft");
  await page.goto(`${gateway.origin}/teams/new`);
  await field(page, "name").fill("unsaved");
  await Promise.all([answer(page, false), press(page, "Sign out")]);
  assert.equal(await field(page, "name").inputValue(), "unsaved");
  await Promise.all([answer(page, true), press(page, "Sign out")]);
  await page.waitForURL("**/sign-in");
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /private/);
});

for (const [button, expected] of [
  ["Move up b", ["b", "a"]],
  ["Add member", ["a", "b", "member-3"]],
]) {
  test(`on a slow link, what is typed after ${button} stays in its field`, async (t) => {
    const { page, stored } = await edit(t);
    await page.locator(".opener").last().click();
    await field(page, "member.role").waitFor();
    const release = await slowLink(page);
    await press(page, button);
    await field(page, "member.role").pressSequentially("early");
    release();
    await until(async () => String(await page.locator(".opener strong").allInnerTexts()) === String(expected));
    await page.keyboard.type(" and late");
    await save(page);
    const roles = (await stored()).agents.map(({ id, role }) => [id, role]);
    assert.deepEqual(
      roles,
      expected.map((id) => [id, id === "b" ? "early and late" : ""]),
    );
  });
}

test("on a slow link, what is typed ahead of a new member becomes its id", async (t) => {
  const { page } = await edit(t);
  const release = await slowLink(page);
  await press(page, "Add member");
  await page.keyboard.type("the critic");
  release();
  await see(page.locator(".opener"), "the critic");
  assert.equal(await page.locator(".opener").count(), 3);
});

test("joined lines and a number with commas are saved, and Enter in a field saves nothing", async (t) => {
  const { page, stored } = await edit(t, { agents: [{ id: "a", system_prompt: "one\ntwo" }] });
  await page.locator(".opener").click();
  await field(page, "member.system_prompt").fill("onetwo");
  await page.getByText("Limits for one run").click();
  await field(page, "limits.tokens").fill("500,000");
  await page.keyboard.press("Enter");
  await field(page, "member.role").fill("still editing");
  await see(page.locator(".opener"), "still editing");
  assert.deepEqual((await stored()).limits, {});
  await save(page);
  const { agents, limits } = await stored();
  assert.deepEqual([agents[0].system_prompt, limits], ["onetwo", { tokens: 500_000 }]);
});

test("a pasted key replaces the stored one, and an empty field keeps it", async (t) => {
  const model = await provider({}, "sk-new");
  const { gateway, page } = await edit(t, {}, { stubs: [model] });
  const editor = page.url();
  await page.getByLabel("Give this team its own model").check();
  for (const key of ["sk-leaked", "sk-new", ""]) {
    await field(page, "model.api_key").press("End");
    await page.keyboard.type(key);
    await save(page);
    await page.goto(editor);
  }
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await gateway.reach("r1", "done");
});

test("words beside a question go with the option that is clicked", async (t) => {
  const ask = call("ask_user", { question: "Which?", options: ["Red", "Blue"] });
  const model = await provider({ ONE: (calls) => (calls ? ["Done."] : [ask]) });
  const { gateway, page } = await open(t, browser, { stubs: [model] });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a", system_prompt: "ONE", tools: ["ask_user"] }] });
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await page.goto(`${gateway.origin}/runs/r1`);
  await page.getByLabel("Your answer").fill("but a dark one");
  await press(page, "Blue");
  await gateway.reach("r1", "done");
  assert.match(model.prompts[1].messages.at(-1).content, /Blue\s+but a dark one/);
});
