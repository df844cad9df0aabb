import assert from "node:assert/strict";
import { after, test } from "node:test";
import { answer, field, launch, open, press, see, tab, until, visit } from "./rig.js";
import { provider, telegram } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

async function save(form) {
  await press(form, "Save");
  await see(form, "Saved");
}

test("a locked value says where it is set, and a secret is kept but never shown", async (t) => {
  const { gateway, page } = await open(t, browser, { config: "[limits]\ncalls = 7" });
  const values = async () => (await gateway.api("settings")).values;
  await visit(page, "Settings");
  assert.equal(await field(page, "limits.calls").isDisabled(), true);
  await see(field(page, "limits.calls-field"), /config\.toml, line 6/);

  const search = page.locator("#search");
  await search.getByLabel("Service").selectOption("Brave");
  await search.getByLabel("Key").fill("a-secret-that-is-long-1234");
  await save(search);
  assert.equal(await search.getByLabel("Key").inputValue(), "");
  await search.getByLabel("Proxy").fill("socks5://127.0.0.1:9");
  await save(search);
  assert.equal((await values()).search.api_key, "****1234");
  assert.doesNotMatch(await page.content(), /a-secret/);

  const tools = page.locator("#tools");
  await field(page, "tools.approve-field").getByLabel("write_file").check();
  await save(tools);
  assert.deepEqual((await values()).tools.approve, ["write_file"]);
});

test("a wrong value loses nothing, and two tabs do not erase each other's settings", async (t) => {
  const { gateway, page } = await open(t, browser);
  await visit(page, "Settings");
  const other = await tab(page, page.url());
  await field(other, "limits.tokens").fill("500,000");
  await field(other, "limits.calls").fill("50");
  await save(other.locator("#limits"));

  const limits = page.locator("#limits");
  await field(page, "limits.daily_cost").fill("lots");
  await field(page, "limits.calls").fill("60");
  await press(limits, "Save");
  await see(field(page, "limits.calls-field"), "changed elsewhere to “50”");
  await press(limits, "Save");
  await see(field(page, "limits.daily_cost-field"), "must be a number");
  await field(page, "limits.daily_cost").fill("2.5");
  await save(limits);
  const { tokens, calls, daily_cost } = (await gateway.api("settings")).values.limits;
  assert.deepEqual([tokens, calls, daily_cost], [500_000, 60, 2.5]);
});

test("people and groups are allowed, dismissed and removed, and a chat gets rules and memory", async (t) => {
  const [bot, model] = [await telegram(), await provider({})];
  const { gateway, page } = await open(t, browser, { stubs: [model, bot] });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a" }] });
  await visit(page, "Chats");
  const group = { id: -100, title: "Readers <b>" };
  bot.say(71, "Ann", "/team@GateBot", group);
  bot.say(72, "Bob", "hello");
  await press(page.locator("#stranger-telegram-72"), "Dismiss");
  await press(page, "Allow the group");
  await see(page.locator(".strangers"), "shows up here");
  bot.say(71, "Ann", "@crew go", group);
  const row = page.locator("#chat-telegram--100");
  await see(row, "Readers <b>");
  await see(row, "1,500 tokens · cost 0.0042");
  await see(page.locator("#user-telegram-71"), "Ann");

  await visit(page, "Rules and memory");
  await page.getByLabel("Instructions").fill("Be brief.");
  await page.getByLabel("The assistant answers").selectOption("No");
  await save(page.locator("#rules"));
  await page.getByLabel("A new fact").fill("We meet on Fridays.");
  await press(page, "Remember");
  await see(page.locator("#facts"), "We meet on Fridays.");
  bot.say(71, "Ann", "@crew again", group);
  await until(() => model.prompts.length === 2);
  assert.match(JSON.stringify(model.prompts[1]), /Be brief/);
  assert.match(JSON.stringify(model.prompts[1]), /Fridays/);
  await Promise.all([answer(page, true), press(page, "Forget")]);
  await see(page, "Nothing is remembered yet");

  await visit(page, "Chats");
  await Promise.all([answer(page, true), press(row, "Remove")]);
  await see(row, "Only its admitted people");
});

test("a schedule shows its next times and last result, and is run and paused", async (t) => {
  const [bot, model] = [await telegram(), await provider({ "": ["The digest."] })];
  const config = 'owners = [7]\n[hooks.ci]\nsecret = "a-hook-secret"\nteam = "crew"';
  const { gateway, page } = await open(t, browser, { stubs: [model, bot], config });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "a" }] });
  const schedule = { cron: "0 9 29 2 *", team_name: "crew", goal: "Sum up", deliver_to: "telegram:7" };
  const { id } = await gateway.api("schedules", schedule);
  await visit(page, "Schedules");
  assert.equal((await page.locator(".next").innerText()).match(/9:00/g).length, 3);
  await see(page.locator("#hooks"), "POST /hooks/ci");
  assert.doesNotMatch(await page.content(), /a-hook-secret/);
  await press(page, "Run now");
  await page.getByText("The last result").click();
  await see(page, "The digest.");
  await press(page, "Pause");
  await see(page, "Paused");
  assert.equal((await gateway.api(`schedules/${id}`)).paused, true);
});
