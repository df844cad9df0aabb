import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch, open, press, see, visit } from "./rig.js";
import { PAUSE, call, provider } from "./stubs.js";

const PAGES = `/ /teams /teams/new /runs /runs/r1 /chats /memory /schedules /channels /usage /settings /setup
  /setup/openai /setup/openai/model /bots /bots/telegram`.split(/\s+/);

const browser = await launch();
after(() => browser.close());

test("a run is stopped, retried, continued and answered from its page", async (t) => {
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
  replies.TWO = [call("write_file", { path: "notes/结果 #1", content: "Kept." })];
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
  assert.equal(download.suggestedFilename(), "结果 #1");
});

test("runs are paged and filtered, and their use is added up", async (t) => {
  const { gateway, page } = await open(t, browser, { stubs: [await provider({})] });
  const { id } = await gateway.api("agent-teams", { name: "solo", agents: [{ id: "one" }] });
  await page.goto(`${gateway.origin}/runs`);
  await see(page, "No runs yet");
  for (let number = 1; number <= 26; number++)
    await gateway.api("runs", { team_name: "solo", goal: `task ${number}.` });
  await page.waitForFunction(
    () => document.querySelectorAll(".run .badge[data-state=done]").length === 25 && document.querySelector("#r26"),
  );
  await visit(page, "Older");
  await see(page.locator("#r1"), "Done");
  await page.getByRole("searchbox").fill("17. TASK");
  await page.getByLabel("Status").selectOption("Done");
  await press(page, "Filter");
  await page.waitForURL(/text=/);
  assert.deepEqual(await page.locator(".run strong").allTextContents(), ["task 17."]);

  await page.goto(`${gateway.origin}/usage`);
  assert.deepEqual(await page.getByRole("row", { name: "solo" }).getByRole("cell").allTextContents(), [
    "26",
    "31,200",
    "7,800",
    "0.1092",
  ]);
  assert.ok(await page.locator(".chart rect").first().isVisible());
  await see(page.getByRole("row", { name: "stub/small" }), "31,200");
  await gateway.api("settings", { limits: { daily_cost: 2000 } }, "PATCH");
  await page.goto(`${gateway.origin}/usage?from=2020-01-01&to=2020-01-01`);
  await see(page, "Nothing was used");
  await see(page.locator("#caps"), "0.1092 / 2,000.00");

  await gateway.api(`agent-teams/${id}`, { name: "renamed" }, "PUT");
  await page.goto(`${gateway.origin}/runs`);
  await page.getByLabel("Team", { exact: true }).selectOption("renamed");
  await Promise.all([page.waitForEvent("load"), press(page, "Filter")]);
  const filtered = page.url();
  for (const back of [() => page.goBack(), () => page.locator(".back").click()]) {
    await see(page.locator("#r3"), "renamed");
    await page.locator("#r3").scrollIntoViewIfNeeded();
    const before = await page.locator("#r3").boundingBox();
    await Promise.all([page.waitForEvent("load"), page.locator("#r3").click()]);
    await see(page.locator("h1"), "renamed");
    await Promise.all([page.waitForEvent("load"), back()]);
    assert.deepEqual([page.url(), await page.locator("#r3").boundingBox()], [filtered, before]);
  }
});

test("an approval shows long arguments folded and without escapes, and a reply has a raw view", async (t) => {
  const content = `first "line"\n${"字x".repeat(200_000)}`;
  const model = await provider({
    ONE: (calls) => (calls ? ["**Done**"] : [call("write_file", { path: "a", content })]),
  });
  const { gateway, page } = await open(t, browser, { stubs: [model], config: '[tools]\napprove = ["write_file"]' });
  await gateway.api("agent-teams", {
    name: "crew",
    agents: [{ id: "one", system_prompt: "ONE", tools: ["write_file"] }],
  });
  await gateway.api("runs", { team_name: "crew", goal: "go" });
  await page.goto(`${gateway.origin}/runs/r1`);
  const question = page.locator(".question");
  await see(question, 'first "line"');
  assert.ok((await question.innerText()).length < 2000);
  await question.getByText("All 400,013 characters").click();
  assert.ok((await question.locator(".pieces > *").count()) > 100);
  await press(page, "Approve");
  await see(page.locator("h1"), "Done");
  await page.reload();
  const last = page.locator(".call").last();
  await last.locator("summary").first().click();
  await last.getByText("Raw reply").click();
  await see(last, "**Done**");
});

test("a wrong address or query gets a page, and the API still answers in JSON", async (t) => {
  const { gateway, page } = await open(t, browser, { locale: "zh-CN" });
  for (const path of ["/nowhere", "/runs?before=x", "/usage?from=x", "/chat/x", "/runs/r9", "/sign-out"]) {
    const response = await page.goto(gateway.origin + path);
    assert.ok(response.status() >= 400, path);
    await see(page, "无法显示此页");
  }
  const response = await page.goto(`${gateway.origin}/api/nowhere`);
  assert.deepEqual(await response.json(), { detail: "Not Found" });
});

test("every page fits a phone, in Chinese and in English, and remembers the theme", async (t) => {
  const { gateway, page } = await open(t, browser, { locale: "zh-CN", viewport: { width: 320, height: 640 } });
  await gateway.api("runs", { team_name: "release-check", goal: "word".repeat(60) });
  await press(page, "浅色或深色");
  for (const [language, other] of [
    ["zh-Hans", "English"],
    ["en", "中文"],
  ]) {
    for (const path of PAGES) {
      assert.ok((await page.goto(gateway.origin + path)).ok(), path);
      const look = await page.locator("main").evaluate((main) => {
        const { lang, dataset, scrollWidth } = document.documentElement;
        return [lang, dataset.theme, Math.max(scrollWidth, main.scrollWidth)];
      });
      assert.deepEqual(look, [language, "dark", 320], path);
    }
    await Promise.all([page.waitForEvent("load"), press(page, other)]);
  }
});
