"""A bot on a vendor's own SDK that answers each message with `echo:` and its text.

Its argument is a `[channels.NAME]` table as JSON. It needs lark-oapi, slack_sdk, dingtalk-stream,
wecom-aibot-python-sdk, nonebot2[websockets] and nonebot-adapter-onebot.
"""

import asyncio
import json
import os
import sys
import threading
from typing import Any

Table = dict[str, Any]


def feishu(table: Table) -> None:
    import lark_oapi as lark
    from lark_oapi.api.im.v1 import ReplyMessageRequest, ReplyMessageRequestBody

    builder = lark.Client.builder().domain(table["api_base"])
    api = builder.app_id(table["app_id"]).app_secret(table["app_secret"]).build()

    def echo(data: Any) -> None:
        message = data.event.message
        content = json.dumps({"text": "echo: " + json.loads(message.content)["text"]})
        body = ReplyMessageRequestBody.builder().msg_type("text").content(content).build()
        request = ReplyMessageRequest.builder().message_id(message.message_id).request_body(body).build()
        assert api.im.v1.message.reply(request).data.message_id

    handler = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(echo).build()
    lark.ws.Client(
        table["app_id"],
        table["app_secret"],
        log_level=lark.LogLevel.ERROR,
        event_handler=handler,
        domain=table["api_base"],
    ).start()


def slack(table: Table) -> None:
    from slack_sdk import WebClient
    from slack_sdk.socket_mode import SocketModeClient
    from slack_sdk.socket_mode.response import SocketModeResponse

    api = WebClient(token=table["token"], base_url=table["api_base"] + "/api/")

    def echo(client: Any, request: Any) -> None:
        client.send_socket_mode_response(SocketModeResponse(envelope_id=request.envelope_id))
        event = request.payload["event"]
        if event["type"] == "app_mention":
            words = event["text"].partition(" ")[2]
            assert api.chat_postMessage(channel=event["channel"], text="echo: " + words)["ts"]

    client = SocketModeClient(app_token=table["app_token"], web_client=api)
    client.socket_mode_request_listeners.append(echo)
    client.connect()
    threading.Event().wait()


def dingtalk(table: Table) -> None:
    # The SDK reads it as it is imported.
    os.environ["DINGTALK_OPENAPI_ENDPOINT"] = table["api_base"]
    import dingtalk_stream as sdk

    handler = sdk.ChatbotHandler()

    async def echo(callback: Any) -> tuple[int, str]:
        message = sdk.ChatbotMessage.from_dict(callback.data)
        handler.reply_text("echo: " + message.text.content, message)
        return sdk.AckMessage.STATUS_OK, "OK"

    handler.process = echo
    client = sdk.DingTalkStreamClient(sdk.Credential(table["client_id"], table["client_secret"]))
    # It would open a socket towards a public address to learn its own.
    client.get_host_ip = lambda: "127.0.0.1"
    client.register_callback_handler(sdk.ChatbotMessage.TOPIC, handler)
    assert client.get_access_token()
    client.start_forever()


def wecom(table: Table) -> None:
    import aibot

    # Otherwise it refuses an address without TLS.
    aibot.ws._SSL_CONTEXT = None

    async def serve() -> None:
        options = aibot.WSClientOptions(
            bot_id=table["bot_id"], secret=table["secret"], ws_url=table["api_base"]
        )
        client = aibot.WSClient(options)

        async def echo(frame: Any) -> None:
            body = frame["body"]
            markdown = {"content": "echo: " + body["text"]["content"]}
            await client.send_message(body["chatid"], {"msgtype": "markdown", "markdown": markdown})

        client.on("message.text", echo)
        await client.connect()
        await asyncio.Event().wait()

    asyncio.run(serve())


def onebot(table: Table) -> None:
    import nonebot
    from nonebot.adapters.onebot.v11 import Adapter, Bot, MessageEvent, MessageSegment

    async def echo(bot: Bot, event: MessageEvent) -> None:
        await bot.send(event, MessageSegment.text("echo: " + event.get_plaintext()))

    nonebot.init(
        driver="~websockets",
        log_level="ERROR",
        onebot_ws_urls=[table["api_base"]],
        onebot_access_token=table["token"],
    )
    nonebot.get_driver().register_adapter(Adapter)
    nonebot.on_message().handle()(echo)
    nonebot.run()


BOTS = {"feishu": feishu, "slack": slack, "dingtalk": dingtalk, "wecom": wecom, "onebot": onebot}

if __name__ == "__main__":
    settings = json.loads(sys.argv[1])
    BOTS[settings["kind"]](settings)
