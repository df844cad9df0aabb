import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Gateway, TOKEN, launch, open, press, say, see, until } from "./rig.js";
import { PAUSE, provider } from "./stubs.js";

const PHONE = { viewport: { width: 320, height: 640 }, hasTouch: true, isMobile: true };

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
  assert.equal(await page.locator(".message strong", { hasText: "bold" }).count(), 1);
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

test("`@` finds any part of a name, also of a new team, and `/c` clears", async (t) => {
  const { gateway, page } = await open(t, browser);
  await gateway.api("agent-teams", { name: "night-crew", aliases: ["夜班小组"], agents: [{ id: "one" }] });
  await page.locator("#offers", { hasText: "night-crew" }).waitFor({ state: "attached" });
  const input = page.locator("#text");
  for (const part of ["@CREW", "@班小"]) {
    await input.fill(part);
    await page.keyboard.press("Enter");
    assert.equal(await input.inputValue(), "@night-crew ");
  }
  await say(page, "hello");
  await see(page, "Asked: hello");
  await input.fill("/c");
  await page.keyboard.press("Enter");
  await page.locator(".mine").first().waitFor({ state: "detached" });
});

test("one's own text stays as typed, results and code are copied, and addresses are links", async (t) => {
  const result = "See https://a.test/x.\n\n```sh\nls -l\n```";
  const model = await provider({ ONE: [result] });
  const permissions = ["clipboard-read", "clipboard-write"];
  const { gateway, page } = await open(t, browser, { stubs: [model], permissions });
  await gateway.api("agent-teams", { name: "crew", agents: [{ id: "one", system_prompt: "ONE" }] });
  const typed = "@crew fix __init__\n- old\n+ new\n    # indented";
  await say(page, typed);
  await see(page, "r1 · done");
  assert.equal(await page.locator(".mine .body").innerText(), typed);
  const message = page.locator(".message", { hasText: "ls -l" });
  assert.equal(await message.getByRole("link").getAttribute("href"), "https://a.test/x");
  for (const [place, expected] of [
    [".snippet", "ls -l"],
    ["footer", result],
  ]) {
    await press(message.locator(place), "Copy");
    await until(async () => (await page.evaluate(() => navigator.clipboard.readText())) === expected);
  }
  await say(page, `${"line\n".repeat(200)}the end`);
  await see(page, "All 1,007 characters");
  assert.ok((await page.locator(".mine").last().boundingBox()).height < 600);
});

test("the assistant can be stopped, and its failure retried", async (t) => {
  const replies = { "": ["Thinking", PAUSE] };
  const { gateway, page } = await open(t, browser, { stubs: [await provider(replies)] });
  await say(page, "hello");
  await see(page.locator("#sessions"), "Running");
  await press(page.locator("#at-work"), "Stop");
  await gateway.reach("r1", "stopped");
  replies[""] = 401;
  await say(page, "again");
  await see(page, "refused the key");
  replies[""] = ["Here now."];
  await press(page, "Retry");
  await see(page, "Here now.");
});

test("on a phone Return makes a new line, a table scrolls, and the view follows with the keyboard up", async (t) => {
  const table = `|${"a heading|".repeat(9)}\n|${"-|".repeat(9)}\n|${"cell|".repeat(9)}\n\n`;
  const model = await provider({ "": [table, "line\n\n".repeat(30), PAUSE, "line\n\n".repeat(30), "The end."] });
  const { page } = await open(t, browser, { stubs: [model], ...PHONE });
  await page.locator("#text").fill("one");
  await page.keyboard.press("Enter");
  assert.equal(await page.locator("#text").inputValue(), "one\n");
  await press(page, "Send");
  await see(page, "cell");
  await page.setViewportSize({ width: 320, height: 330 });
  model.release();
  await see(page, "The end.");
  await page.waitForFunction(() => {
    const { scrollHeight, scrollTop, clientHeight } = document.querySelector("#transcript");
    return scrollHeight - scrollTop - clientHeight < 2;
  });
  const overflows = (selector) => page.locator(selector).evaluate((it) => it.scrollWidth > it.clientWidth);
  assert.deepEqual([await overflows(".table"), await overflows("#transcript")], [true, false]);
});

test("earlier messages appear above the place that is being read", async (t) => {
  const { page } = await open(t, browser);
  for (let number = 1; number <= 55; number++) {
    await page.evaluate((text) => fetch("", { method: "POST", body: new URLSearchParams({ text }) }), `/id ${number}`);
  }
  await see(page, "/id 55");
  await page.locator(".message:not(.mine)").last().waitFor();
  await page.waitForFunction(() => !document.querySelector("#transcript .stack > :last-child .mine"));
  await page.locator("#earlier").scrollIntoViewIfNeeded();
  const line = page.locator(`#${await page.locator("[id^=line-]").nth(2).getAttribute("id")}`);
  const before = (await line.boundingBox()).y;
  await page.locator("#earlier").click();
  await page.getByText("/id 1", { exact: true }).waitFor();
  assert.ok(Math.abs((await line.boundingBox()).y - before) < 2);
});

test("files are attached, dropped and pasted, and one that is too large is refused", async (t) => {
  const model = await provider({});
  const { page } = await open(t, browser, { stubs: [model] });
  const choose = (name, buffer) => page.locator("#chooser").setInputFiles({ name, mimeType: "text/plain", buffer });
  await choose("chosen.txt", Buffer.from("第一份 by choice"));
  await choose("unwanted.txt", Buffer.from("by mistake"));
  await press(page.locator("#attached li", { hasText: "unwanted" }), "Remove the file");
  await page.locator("#text").evaluate((input) => {
    const holding = (name, text) => {
      const data = new DataTransfer();
      data.items.add(new File([text], name));
      return data;
    };
    const bubbles = true;
    input.dispatchEvent(new DragEvent("drop", { bubbles, dataTransfer: holding("dropped.txt", "by drop") }));
    input.dispatchEvent(new ClipboardEvent("paste", { bubbles, clipboardData: holding("pasted.txt", "by paste") }));
    const huge = new Uint8Array(21 << 20);
    input.dispatchEvent(new DragEvent("drop", { bubbles, dataTransfer: holding("huge.txt", huge) }));
  });
  await see(page, "of 20 MiB each");
  await say(page, "read these");
  await see(page, "Noted.");
  await see(page.locator(".mine"), "pasted.txt");
  const sent = JSON.stringify(model.prompts[0].messages);
  assert.match(sent, /第一份 by choice.*by drop.*by paste/);
  assert.doesNotMatch(sent, /by mistake|huge/);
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
