import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Gateway, TOKEN, launch, open, press, say, see } from "./rig.js";
import { PAUSE, provider } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

test("a newcomer opens the link and sees a team at work after one click", async (t) => {
  const { page } = await open(t, browser);
  await see(page, "This is a dry run");
  await page.getByRole("button", { name: "@release-check" }).click();
  await see(page.locator(".run-card"), "r1 · done");
  await see(page, "Inputs from: risk, tests");
  assert.doesNotMatch(await page.evaluate(() => document.cookie), /teamgate_\d/);
});

test("the link works once, and the token signs in too", async (t) => {
  const { gateway, page } = await open(t, browser);
  await press(page, "Sign out");
  await page.waitForURL("**/sign-in");
  await page.goto(gateway.link);
  await see(page, "This link has been used");
  await page.goto(`${gateway.origin}/usage`);
  await page.getByLabel("API token").fill("wrong");
  await press(page, "Sign in");
  await see(page, "That is not this gateway's token");
  await page.getByLabel("API token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await see(page, "Nothing was used");
});

test("the keyboard completes commands and teams, and an input method's Enter sends nothing", async (t) => {
  const { page } = await open(t, browser);
  const input = page.locator("#text");
  await input.pressSequentially("/te");
  await page.keyboard.press("Enter");
  await input.pressSequentially("cou");
  await page.keyboard.press("Tab");
  assert.equal(await input.inputValue(), "/team council ");
  await input.fill("请＠方");
  await see(page.getByRole("listbox"), "@council");

  await input.fill("nihao");
  await input.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await input.dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
  await page.keyboard.press("Shift+Enter");
  assert.equal(await input.inputValue(), "nihao\n");
  await page.reload();
  assert.equal(await input.inputValue(), "nihao\n");
  assert.equal(await page.locator(".message").count(), 0);
});

test("sessions keep their own messages", async (t) => {
  const { page } = await open(t, browser);
  const [sessions, log] = [page.locator("#sessions"), page.getByRole("log")];
  await say(page, "first words");
  await see(log, "Asked: first words");
  await press(sessions, "New session");
  await see(log, "Put a team to work");
  await say(page, "second words");
  await see(log, "Asked: second words");
  await press(sessions, "first words");
  await see(log, "Asked: first words");
  page.once("dialog", (dialog) => dialog.accept());
  await press(sessions, "Delete first words");
  await see(log, "Asked: second words");
  await say(page, "/clear");
  await log.locator(".mine").first().waitFor({ state: "detached" });
});

test("a reload and a kill in mid-run lose nothing", async (t) => {
  const model = await provider({ ONE: ["Planned."], TWO: ["Half", PAUSE, " and whole."] });
  const { gateway, page } = await open(t, browser, { stubs: [model] });
  await gateway.api("agent-teams", { name: "crew", agents: ["ONE", "TWO"].map((id) => ({ id, system_prompt: id })) });
  await say(page, "@crew go");
  await see(page, "Half");
  await page.reload();
  await see(page, "Half");
  await gateway.kill();
  await see(page, "The gateway cannot be reached");
  await gateway.start();
  model.release();
  await see(page, "Half and whole.");
  await see(page, "r1 · done");
  assert.equal(await page.locator(".message").count(), 4);
  assert.equal(await page.locator("#offline").isVisible(), false);
  assert.equal(model.calls.filter((who) => who === "ONE").length, 1);
});

test("hostile text stays text on every page", async (t) => {
  const markup = `"><img src=x onerror="window.hit=1"><script>window.hit=1</script>`;
  const hostile = `${markup}\n\n[link](javascript:window.hit=1) ![picture](/tracker.png) **bold**`;
  const model = await provider({ EVIL: [hostile] });
  const { gateway, page } = await open(t, browser, { stubs: [model] });
  const agents = [{ id: markup, role: markup, system_prompt: `EVIL </textarea>${markup}` }];
  const { id } = await gateway.api("agent-teams", { name: markup, aliases: ["evil"], description: hostile, agents });
  await say(page, `@evil ${hostile}`);
  await see(page, "r1 · done");
  assert.equal(await page.locator(".message strong", { hasText: "bold" }).count(), 2);
  for (const path of ["/", "/teams", `/teams/${id}`, "/runs", "/runs/r1", "/usage"]) {
    await page.goto(gateway.origin + path);
    await see(page.locator("main"), "<script>window.hit=1</script>");
    assert.equal(
      await page.locator("main :is(img, script:not([src]), [onerror], [href^=javascript])").count(),
      0,
      path,
    );
    assert.equal(await page.evaluate(() => window.hit), undefined);
  }
});

for (const isServing of [true, false]) {
  test(`the terminal takes piped input ${isServing ? "with" : "without"} a server`, async (t) => {
    const gateway = new Gateway();
    t.after(() => gateway.close());
    await gateway.start();
    await gateway.api("agent-teams", { name: "crew", agents: [{ id: "writer", approval: true }] });
    if (!isServing) await gateway.kill();
    const chat = gateway.command("chat");
    chat.stdin.end("@crew draft it\r\n#4 shorter\n1\n/new\n你好");
    const screen = await text(chat.stdout);
    assert.equal(screen.match(/\[1\] \S* ?Approve/g)?.length, 2, screen);
    assert.match(screen, /Asked: draft it[^]*crew · r1 · done[^]*收到的请求：你好/);
  });
}
