import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { answer, field, launch, open, press, say, see, visit } from "./rig.js";
import { PAUSE, provider } from "./stubs.js";

const browser = await launch();
after(() => browser.close());

const waitsFor = (page, name) => field(page, "member.depends_on-field").getByLabel(name, { exact: true });
const node = (page, name, state = "") =>
  page.locator(`.node[data-name="${name}"]${state && `[data-state=${state}]`}`).waitFor();

async function save(page) {
  await press(page, "Save team");
  await page.waitForURL("**/teams");
}

test("a graph team is built, run from the chat, approved and traced", async (t) => {
  const model = await provider({ SCOUT: ["Found one", PAUSE, " and two.\n\nVERDICT: GO"], WRITER: ["The report."] });
  const { page } = await open(t, browser, { stubs: [model] });
  await visit(page, "Teams");
  await visit(page, "New team");
  await field(page, "name").fill("scouts");
  await page.getByRole("radio", { name: "Graph" }).check();
  await field(page, "member.id").fill("scout");
  await field(page, "member.system_prompt").fill("SCOUT");
  await node(page, "scout");
  await press(page, "Add member");
  await node(page, "member-2");
  await field(page, "member.id").fill("Scout");
  await see(field(page, "member.id-field"), "its id is repeated");
  await field(page, "member.id").fill("writer");
  await field(page, "member.system_prompt").fill("WRITER");
  await page.getByText("Tools and model").click();
  await page.getByRole("checkbox", { name: "read_file" }).check();
  await waitsFor(page, "scout").check();
  await page.getByLabel("A person approves").check();
  await page.getByLabel("Runs only if").selectOption("scout");
  await see(field(page, "member.condition-field"), "needs a `text`");
  await field(page, "member.condition.text").fill("GO");
  await see(page.locator(".graph"), "GO");
  const [question] = await Promise.all([answer(page, false), press(page, "Remove scout")]);
  assert.match(question, /The condition of writer tests scout/);
  await save(page);

  await visit(page, "Chat");
  await say(page, "@scouts look around");
  await see(page, /^Found one$/);
  model.release();
  await see(page, "Found one and two.");
  await page.getByRole("button", { name: "Approve" }).click();
  await see(page, "r1 · done");

  await visit(page, "Open the trace");
  await node(page, "writer", "done");
  assert.equal(await page.locator(".timeline rect[data-state=done]").count(), 2);
  await see(page.locator("#letters"), "scout → writer");
  const call = page.locator(".call").last();
  await see(call, "1,200 → 300 tokens · cost 0.0042");
  await call.locator("summary").first().click();
  await call.getByText("Prompt").click();
  await see(call.locator(".prompt"), "Found one and two.");
  await see(call.locator(".prompt"), "Tool read_file");
  await see(call, "The report.");
});

test("the editor shows the mode's fields, keeps the others, and tries a team unsaved", async (t) => {
  const { gateway, page } = await open(t, browser);
  const agents = [
    { id: "a", perspective: "kept", tags: ["kept"], task: "\nfirst\r\nsecond" },
    { id: "b", depends_on: ["a"] },
  ];
  const before = await gateway.api("agent-teams", {
    name: "crew",
    mode: "graph",
    lead: "b",
    restricted: true,
    answer: ["b", "a"],
    agents,
  });
  await page.goto(`${gateway.origin}/teams/${before.id}`);
  await page.locator(".opener").first().click();
  await waitsFor(page, "b").check();
  await see(field(page, "member.depends_on-field"), "a -> b -> a");
  await press(page, "Save team");
  await page.locator("fieldset:focus").waitFor();
  await waitsFor(page, "b").uncheck();
  assert.equal(await field(page, "member.perspective").count(), 0);
  await page.getByRole("radio", { name: "Council" }).check();
  assert.equal(await field(page, "member.perspective").inputValue(), "kept");
  assert.equal(await field(page, "member.depends_on-field").count(), 0);

  await field(page, "goal").fill("a trial");
  await page.keyboard.press("Enter");
  await see(page.locator("#trial #answer"), "Asked: a trial");
  assert.equal((await gateway.api(`agent-teams/${before.id}`)).mode, "graph");

  await page.getByLabel("Give this team its own model").check();
  await field(page, "model.model").fill("large");
  await field(page, "model.api_key").fill("sk-a-secret-of-some-length");
  await save(page);
  const saved = await gateway.api(`agent-teams/${before.id}`);
  assert.deepEqual(
    [saved.mode, saved.lead, saved.agents, saved.use_custom_model, saved.restricted, saved.answer],
    ["council", "b", before.agents, true, true, ["b", "a"]],
  );
  await page.goto(`${gateway.origin}/teams/${before.id}`);
  assert.doesNotMatch(await page.content(), /a-secret/);
});

test("the editor speaks Chinese, shows an opened member, and comes back whole", async (t) => {
  const { gateway, page } = await open(t, browser, { locale: "zh-CN", viewport: { width: 900, height: 500 } });
  const description = "处理退款。Never promise a date.";
  const agents = [{ id: "a" }, { id: "b" }];
  const { id } = await gateway.api("agent-teams", { name: "crew", description, agents });
  await page.goto(`${gateway.origin}/teams`);
  await see(page, description);
  await page.goto(`${gateway.origin}/teams/${id}`);
  for (const opener of await page.locator(".opener").all()) {
    await opener.click();
    await opener.and(page.locator("[aria-expanded=true]:focus")).waitFor();
    const { y } = await field(page, "member.id").boundingBox();
    assert.ok(y > 0 && y < 500);
  }
  await field(page, "member.id").fill("A");
  await see(field(page, "member.id-field"), "标识重复");
  await field(page, "name").fill("typed");
  await Promise.all([answer(page, true), page.goto(`${gateway.origin}/runs`)]);
  await page.goBack();
  assert.equal(await field(page, "name").inputValue(), "crew");
});

test("a member's model is picked from its provider's", async (t) => {
  const { gateway, page } = await open(t, browser, {
    config: '[providers.deepseek]\napi_key = "unused"\napi_base = "http://127.0.0.1:9"',
  });
  await page.goto(`${gateway.origin}/teams/new`);
  await page.getByText("Tools and model").click();
  await field(page, "member.model.model").focus();
  await page.locator("datalist option[value=deepseek-v4-pro]").waitFor({ state: "attached" });
  assert.doesNotMatch(await field(page, "member.model.provider").innerText(), /anthropic/);
});

test("a team is copied, exported, deleted and imported", async (t) => {
  const { gateway, page } = await open(t, browser);
  await page.goto(`${gateway.origin}/teams`);
  await Promise.all([page.waitForEvent("load"), press(page, "Copy")]);
  await field(page, "name").fill("council");
  await see(field(page, "name-field"), "Another team is called");
  await field(page, "name").fill("twin");
  await save(page);

  const twin = page.locator(".tile", { hasText: "twin" });
  const [download] = await Promise.all([page.waitForEvent("download"), twin.getByText("Export").click()]);
  const buffer = readFileSync(await download.path());
  page.once("dialog", (dialog) => dialog.accept());
  await Promise.all([page.waitForEvent("load"), press(twin, "Delete")]);
  assert.equal(await twin.count(), 0);

  await press(page, "Import");
  const dialog = page.getByRole("dialog");
  await field(page, "import-text").fill("{ broken");
  await press(dialog, "Import");
  await see(dialog, "not valid JSON");
  const latin1 = Buffer.from('name = "café"', "latin1");
  await dialog.locator("[type=file]").setInputFiles({ name: "old.toml", mimeType: "text/plain", buffer: latin1 });
  await page.waitForFunction(() => document.querySelector("#import-text").value.includes("caf"));
  await press(dialog, "Import");
  await see(dialog, "not UTF-8");
  await dialog.locator("[type=file]").setInputFiles({ name: "twin.toml", mimeType: "text/plain", buffer });
  await page.waitForFunction(() => document.querySelector("#import-text").value.includes("twin"));
  await press(dialog, "Import");
  await see(dialog, "Imported: twin");
  await twin.waitFor();
});
