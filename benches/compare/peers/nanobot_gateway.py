"""`nanobot gateway`, kept on loopback. The argument is the address of the Bot API."""

import sys
from typing import NoReturn

import tiktoken
from nanobot.cli.entry import main
from telegram.ext import Application, ApplicationBuilder

BOT_API = sys.argv[1]


def no_vocabulary(name: str) -> NoReturn:
    raise LookupError(f"{name} would have to be downloaded")


# nanobot has no setting for the Bot API's address.
Application.builder = lambda: ApplicationBuilder().base_url(f"{BOT_API}/bot")
# It then estimates tokens from a text's length, which spares it time and memory.
tiktoken.get_encoding = no_vocabulary

sys.argv = ["nanobot", "gateway"]
main()
