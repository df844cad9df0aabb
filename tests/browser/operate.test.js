import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch, open, press, see, visit } from "./rig.js";
import { PAUSE, provider, telegram } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

test("a run is stopped, retried, continued and answered from its page", async (t) => {
  const write = { name: "write_file", arguments: JSON.stringify({ path: "notes/结果 #1.md", content: "Kept." }) };
  const replies = { ONE: ["Thinking", PAUSE], TWO: 401 };
  const model = await provider(replies);
  const { gateway, page } = await open(t, browser, { stubs: [model] });
  const agents = [
    { id: "one", system_prompt: "ONE", approval: true },
    { id: "two", system_prompt: "TWO", tools: ["write_file"] },
  ];
  await gateway.api("agent-teams", { name: "crew", agents, limits: { calls: 4 } });
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await page.goto(`${gateway.origin}/runs/r1`);
  const status = (word) => see(page.locator("h1"), word);
  await see(page.locator(".writing"), "Thinking");
  await press(page, "Stop");
  await status("Stopped");
  model.release();
  await press(page, "Retry");
  await press(page, "Approve");
  await status("Failed");
  replies.TWO = [{ tool_calls: [{ index: 0, id: "1", type: "function", function: write }] }];
  await press(page, "Retry");
  await status("Paused");
  replies.TWO = ["Written."];
  await press(page, "Continue");
  await status("Done");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "结果" }).click(),
  ]);
  assert.equal(readFileSync(await download.path(), "utf8"), "Kept.");
});

test("runs are paged and filtered, and their use is added up", async (t) => {
  const { gateway, page } = await open(t, browser, { stubs: [await provider({})] });
  await gateway.api("agent-teams", { name: "solo", agents: [{ id: "one" }] });
  await page.goto(`${gateway.origin}/runs`);
  await see(page, "No runs yet");
  for (let number = 1; number <= 26; number++)
    await gateway.api("runs", { team_name: "solo", goal: `task ${number}.` });
  await page.waitForFunction(
    () => document.querySelectorAll(".run .badge[data-state=done]").length === 25 && document.querySelector("#r26"),
  );
  await visit(page, "Older");
  await see(page.locator("#r1"), "Done");
  await page.getByRole("searchbox").fill("TASK 7.");
  await page.getByLabel("Status").selectOption("Done");
  await press(page, "Filter");
  await page.waitForURL(/text=/);
  assert.deepEqual(await page.locator(".run strong").allTextContents(), ["task 7."]);

  await page.goto(`${gateway.origin}/usage`);
  assert.deepEqual(await page.getByRole("row", { name: "solo" }).getByRole("cell").allTextContents(), [
    "26",
    "31,200",
    "7,800",
    "0.1092",
  ]);
  assert.ok(await page.locator(".chart rect").first().isVisible());
});

test("a bot shows its pairing line, warnings and lost posts, and a stranger is allowed", async (t) => {
  const bot = await telegram();
  const { gateway, page } = await open(t, browser, { stubs: [bot] });
  await page.goto(`${gateway.origin}/channels`);
  await see(page, /^\/pair \S+/);
  bot.say(77, "Stranger <b>", "/team");
  await see(page, "Stranger <b>");
  await see(page, /privacy mode/i);
  await see(page, "the chat is gone");
  await press(page, "Allow");
  await see(page.locator(".field", { hasText: "Admitted people" }), "77");
  assert.equal(await page.getByRole("button", { name: "Allow" }).count(), 0);
});

test("every page fits a phone, in Chinese and in English, and remembers the theme", async (t) => {
  const { gateway, page } = await open(t, browser, { locale: "zh-CN", viewport: { width: 360, height: 740 } });
  await gateway.api("runs", { team_name: "release-check", goal: "word".repeat(60) });
  await press(page, "浅色或深色");
  for (const [language, other] of [
    ["zh-Hans", "English"],
    ["en", "中文"],
  ]) {
    for (const path of ["/", "/teams", "/teams/new", "/runs", "/runs/r1", "/channels", "/usage"]) {
      await page.goto(gateway.origin + path);
      const look = await page.locator("main").evaluate((main) => {
        const { lang, dataset, scrollWidth } = document.documentElement;
        return [lang, dataset.theme, Math.max(scrollWidth, main.scrollWidth)];
      });
      assert.deepEqual(look, [language, "dark", 360], path);
    }
    await Promise.all([page.waitForEvent("load"), press(page, other)]);
  }
});
