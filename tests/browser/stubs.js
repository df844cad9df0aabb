// A model provider and a Telegram, on loopback.

import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

async function listen(handle) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    handle(request.url, JSON.parse(body || "{}"), response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { address: `http://127.0.0.1:${server.address().port}`, close };
}

/** In a reply, this holds the stream until `release`. */
export const PAUSE = Symbol("pause");

/**
 * Speaks OpenAI's protocol. `replies` maps a part of a system prompt to the pieces of its reply, or to an HTTP status.
 */
export async function provider(replies) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const calls = [];
  const server = await listen(async (url, body, response) => {
    if (url.endsWith("/models")) return response.writeHead(404).end();
    const who = Object.keys(replies).find((part) => body.messages[0].content.includes(part));
    const reply = replies[who] ?? ["Noted."];
    calls.push(who);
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
  return { ...server, config, release, calls };
}

/** A bot in privacy mode, which everyone has blocked. */
export async function telegram() {
  const updates = [];
  const news = new EventEmitter();
  const server = await listen(async (path, body, response) => {
    const reply = (result) => response.end(JSON.stringify({ ok: true, result }));
    const method = path.split("/").pop().toLowerCase();
    if (method === "getme") {
      reply({ id: 500, is_bot: true, first_name: "Gate", username: "GateBot", can_join_groups: true });
    } else if (method === "getupdates") {
      const unread = () => updates.filter((update) => update.update_id >= (body.offset ?? 0));
      if (body.timeout && unread().length === 0) await once(news, "update");
      reply(unread());
    } else if (method === "sendmessage") {
      const refusal = { ok: false, error_code: 403, description: "Forbidden: bot was blocked by the user" };
      response.writeHead(403).end(JSON.stringify(refusal));
    } else {
      reply(true);
    }
  });
  const say = (id, name, text) => {
    const number = updates.length + 1;
    const from = { id, is_bot: false, first_name: name };
    const date = Math.floor(Date.now() / 1000);
    updates.push({
      update_id: number,
      message: { message_id: number, date, from, chat: { id, type: "private" }, text },
    });
    news.emit("update");
  };
  const config = `
    [channels.telegram]
    token = "500:stub"
    api_base = "${server.address}"`;
  return { ...server, config, say };
}
