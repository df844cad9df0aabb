"""The benchmark's pipeline in LangGraph.

For each number on standard input it runs so many at once, and prints how much text they gave.
"""

import asyncio
import json
import operator
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Annotated, TypedDict
from uuid import uuid4

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from psycopg_pool import AsyncConnectionPool

SETTINGS = json.loads(sys.argv[1])
MODEL = ChatOpenAI(base_url=SETTINGS["api_base"], model=SETTINGS["model"], api_key="unused")


class State(TypedDict):
    goal: str
    outputs: Annotated[list[str], operator.add]


def stage(prompt: str) -> Callable[[State], Awaitable[dict[str, list[str]]]]:
    async def work(state: State) -> dict[str, list[str]]:
        task = "\n\n".join([state["goal"], *state["outputs"]])
        reply = await MODEL.ainvoke([("system", prompt), ("user", task)])
        return {"outputs": [reply.content]}

    return work


@asynccontextmanager
async def checkpointer_for(store: str | None) -> AsyncIterator[object]:
    if store is None:
        yield None
    elif store.startswith("postgres://"):
        options = {"autocommit": True, "prepare_threshold": 0}
        async with AsyncConnectionPool(store, max_size=10, kwargs=options) as pool:
            saver = AsyncPostgresSaver(pool)
            await saver.setup()
            yield saver
    else:
        async with AsyncSqliteSaver.from_conn_string(store) as saver:
            yield saver


async def main() -> None:
    stages = [(name, stage(prompt)) for name, prompt in SETTINGS["stages"]]
    builder = StateGraph(State).add_sequence(stages).add_edge(START, stages[0][0])
    async with checkpointer_for(SETTINGS["store"]) as checkpointer:
        graph = builder.compile(checkpointer=checkpointer)

        async def run() -> int:
            start = {"goal": SETTINGS["goal"], "outputs": []}
            config = {"configurable": {"thread_id": str(uuid4())}}
            if SETTINGS["live"]:
                tokens = graph.astream(start, config, stream_mode="messages")
                return sum([len(token.content) async for token, _ in tokens])
            end = await graph.ainvoke(start, config)
            return sum(map(len, end["outputs"]))

        for line in sys.stdin:
            lengths = await asyncio.gather(*(run() for _ in range(int(line))))
            print(sum(lengths), flush=True)


asyncio.run(main())
