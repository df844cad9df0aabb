import assert from "node:assert/strict";
import { after, test } from "node:test";
import { answer, launch, open, press, see, until, visit } from "./rig.js";
import { provider, telegram } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

test("from an empty folder to a team's answer in Telegram, by the browser alone", async (t) => {
  const model = await provider({ "": ["A real answer."] }, "sk-right");
  const bot = await telegram();
  t.after(() => [model, bot].forEach((stub) => stub.close()));
  const { gateway, page } = await open(t, browser);

  await visit(page, "Set up a model");
  await visit(page, "deepseek");
  await page.getByLabel("Address").fill(`${model.address}/v1`);
  await page.getByLabel("Key").fill("sk-wrong");
  await press(page, "Test and save");
  await see(page, "the provider refused the key");
  assert.deepEqual((await gateway.api("settings")).values.providers, {});
  await page.getByLabel("Key").fill("sk-right");
  await press(page, "Test and save");
  await see(page, "The test has passed");
  await page.getByLabel("Model", { exact: true }).selectOption("deepseek-v4-pro");
  await press(page, "Test and use it");
  await see(page, "deepseek/deepseek-v4-pro");

  await visit(page, "Add a bot");
  await visit(page, "Telegram");
  await see(page, "@BotFather");
  await page.getByLabel("Address").fill(bot.address);
  await page.getByLabel("Token").fill("500:wrong");
  await press(page, "Test and save");
  await see(page, "Telegram refuses the token");
  await page.getByLabel("Token").fill(bot.token);
  await press(page, "Test and save");
  await see(page, "Connected");
  bot.say(7, "Ann", await page.locator(".pairing pre").innerText());
  await page.locator(".pairing").waitFor({ state: "detached" });

  bot.say(7, "Ann", "@council Should we ship?");
  await until(() => bot.messages.some((text) => text.includes("A real answer.")));
  assert.equal(model.prompts.at(-1).model, "deepseek-v4-pro");

  await visit(page, "Edit");
  assert.doesNotMatch(await page.content(), /500:stub/);
  await Promise.all([answer(page, true), press(page, "Remove the bot")]);
  await see(page, "No bot is connected");
});
