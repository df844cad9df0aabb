"""The benchmark's pipeline as a DBOS workflow, with one step for each stage.

For each number on standard input it runs so many at once, and prints how much text they gave.
"""

import asyncio
import json
import sys

from dbos import DBOS
from openai import AsyncOpenAI

SETTINGS = json.loads(sys.argv[1])
CLIENT = AsyncOpenAI(base_url=SETTINGS["api_base"], api_key="unused")


@DBOS.step()  # type: ignore[untyped-decorator]
async def stage(prompt: str, task: str) -> str:
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": task}]
    reply = await CLIENT.chat.completions.create(model=SETTINGS["model"], messages=messages)
    return str(reply.choices[0].message.content)


@DBOS.workflow()  # type: ignore[untyped-decorator]
async def pipeline(goal: str) -> int:
    outputs: list[str] = []
    for _, prompt in SETTINGS["stages"]:
        outputs.append(await stage(prompt, "\n\n".join([goal, *outputs])))
    return sum(map(len, outputs))


async def main() -> None:
    while line := await asyncio.to_thread(sys.stdin.readline):
        lengths = await asyncio.gather(*(pipeline(SETTINGS["goal"]) for _ in range(int(line))))
        print(sum(lengths), flush=True)


address = SETTINGS["store"].replace("postgres://", "postgresql://", 1)
DBOS(config={"name": "bench", "system_database_url": address, "log_level": "ERROR"})
DBOS.launch()
asyncio.run(main())
