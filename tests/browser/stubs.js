// A model provider and a Telegram, on loopback.

import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

async function listen(handle) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    handle(request, JSON.parse(body || "{}"), response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { address: `http://127.0.0.1:${server.address().port}`, close };
}

/** In a reply, this holds the stream until `release`. */
export const PAUSE = Symbol("pause");

/** The piece of a reply that calls a tool. */
export const call = (name, args) => ({
  tool_calls: [{ index: 0, id: "1", type: "function", function: { name, arguments: JSON.stringify(args) } }],
});

/**
 * Speaks OpenAI's protocol. `replies` maps a part of a system prompt to the pieces of its reply, to an HTTP status,
 * or to a function from the number of that member's earlier calls to either. With `key`, it refuses any other.
 */
export async function provider(replies, key) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const calls = [];
  const prompts = [];
  const server = await listen(async ({ url, headers }, body, response) => {
    if (key && headers.authorization !== `Bearer ${key}`) return response.writeHead(401).end("{}");
    if (!url.endsWith("/chat/completions")) return response.writeHead(404).end();
    const who = Object.keys(replies).find((part) => body.messages[0].content.includes(part));
    const planned = replies[who] ?? ["Noted."];
    const reply = typeof planned === "function" ? planned(calls.filter((other) => other === who).length) : planned;
    calls.push(who);
    prompts.push(body);
    if (typeof reply === "number") return response.writeHead(reply).end("{}");
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const piece of reply) {
      if (piece === PAUSE) await released;
      else send({ choices: [{ delta: typeof piece === "string" ? { content: piece } : piece }] });
    }
    const usage = { prompt_tokens: 1200, completion_tokens: 300 };
    send({ choices: [{ delta: {}, finish_reason: "stop" }], usage });
    response.end("data: [DONE]\n\n");
  });
  const config = `
    [model]
    provider = "stub"
    model = "small"
    [providers.stub]
    protocol = "openai"
    api_base = "${server.address}/v1"
    prices.small = { input = 1.0, output = 10.0 }`;
  return { ...server, config, release, calls, prompts };
}

/**
 * A bot in privacy mode. `messages` holds what stands in its chats. While `isBlocked` it can send nothing, and
 * until `answers` resolves it does not say who it is.
 */
export async function telegram({ isBlocked = false, answers = Promise.resolve() } = {}) {
  const token = "500:stub";
  const updates = [];
  const news = new EventEmitter();
  const bot = { token, isBlocked, messages: [] };
  const server = await listen(async (request, body, response) => {
    const reply = (result) => response.end(JSON.stringify({ ok: true, result }));
    const refuse = (code, description) =>
      response.writeHead(code).end(JSON.stringify({ ok: false, error_code: code, description }));
    const method = request.url.split("/").pop().toLowerCase();
    if (!request.url.includes(token)) {
      refuse(401, "Unauthorized");
    } else if (method === "getme") {
      await answers;
      reply({ id: 500, is_bot: true, first_name: "Gate", username: "GateBot", can_join_groups: true });
    } else if (method === "getupdates") {
      const unread = () => updates.filter((update) => update.update_id >= (body.offset ?? 0));
      if (body.timeout && unread().length === 0) await once(news, "update");
      reply(unread());
    } else if (method === "getwebhookinfo") {
      reply({ url: "", has_custom_certificate: false, pending_update_count: 0 });
    } else if (method === "sendmessage") {
      if (bot.isBlocked) return refuse(403, "Forbidden: bot was blocked by the user");
      reply({ message_id: 1000 + bot.messages.push(body.text), chat: { id: body.chat_id } });
    } else if (method === "editmessagetext") {
      bot.messages[body.message_id - 1001] = body.text;
      reply(true);
    } else {
      reply(true);
    }
  });
  /** In the person's private chat, unless a group is given. */
  const say = (id, name, text, group) => {
    const number = updates.length + 1;
    const from = { id, is_bot: false, first_name: name };
    const date = Math.floor(Date.now() / 1000);
    const chat = group ? { ...group, type: "supergroup" } : { id, type: "private", first_name: name };
    updates.push({ update_id: number, message: { message_id: number, date, from, chat, text } });
    news.emit("update");
  };
  const config = `
    [channels.telegram]
    token = "${token}"
    api_base = "${server.address}"`;
  return Object.assign(bot, server, { config, say });
}
