"""Reads one streamed reply with a provider's official SDK, and prints as JSON what the SDK made of it.

Usage: read_with_sdks.py PROTOCOL URL

The SDKs forgive a missing field, so each event is also validated against the SDK's own type for it.
"""

import json
import sys
from typing import Any

import anthropic
import openai
from anthropic.types import RawMessageStreamEvent
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

QUESTION: Any = [{"role": "user", "content": "Hello"}]


def validate(events: Any, event_type: Any) -> None:
    adapter: TypeAdapter[Any] = TypeAdapter(event_type)
    for event in events:
        adapter.validate_python(event.to_dict())


def read_chat_completions(url: str) -> dict[str, Any]:
    chat = openai.OpenAI(base_url=url, api_key="key", max_retries=0).chat.completions
    validate(chat.create(model="usual", messages=QUESTION, stream=True), ChatCompletionChunk)
    with chat.stream(model="usual", messages=QUESTION) as stream:
        completion: Any = stream.get_final_completion()
    message = completion.choices[0].message
    return {
        "text": message.content,
        "thinking": message.reasoning_content,
        "calls": [[call.function.name, json.loads(call.function.arguments)] for call in message.tool_calls],
        "input_tokens": completion.usage.prompt_tokens,
        "cached_tokens": completion.usage.prompt_tokens_details.cached_tokens,
        "output_tokens": completion.usage.completion_tokens,
    }


def read_responses(url: str) -> dict[str, Any]:
    responses = openai.OpenAI(base_url=url, api_key="key", max_retries=0).responses
    validate(responses.create(model="usual", input=QUESTION, stream=True), ResponseStreamEvent)
    with responses.stream(model="usual", input=QUESTION) as stream:
        response: Any = stream.get_final_response()
    calls = [item for item in response.output if item.type == "function_call"]
    return {
        "text": response.output_text,
        "thinking": response.output[0].summary[0].text,
        "calls": [[call.name, json.loads(call.arguments)] for call in calls],
        "input_tokens": response.usage.input_tokens,
        "cached_tokens": response.usage.input_tokens_details.cached_tokens,
        "output_tokens": response.usage.output_tokens,
    }


def read_messages(url: str) -> dict[str, Any]:
    messages = anthropic.Anthropic(base_url=url, api_key="key", max_retries=0).messages
    events = messages.create(model="usual", max_tokens=100, messages=QUESTION, stream=True)
    validate(events, RawMessageStreamEvent)
    with messages.stream(model="usual", max_tokens=100, messages=QUESTION) as stream:
        message: Any = stream.get_final_message()
    thinking, text, *calls = message.content
    usage = message.usage
    return {
        "text": text.text,
        "thinking": thinking.thinking,
        "calls": [[call.name, call.input] for call in calls],
        "input_tokens": usage.input_tokens
        + usage.cache_read_input_tokens
        + usage.cache_creation_input_tokens,
        "cached_tokens": usage.cache_read_input_tokens,
        "output_tokens": usage.output_tokens,
    }


READERS = {"openai": read_chat_completions, "responses": read_responses, "anthropic": read_messages}

if __name__ == "__main__":
    protocol, url = sys.argv[1:]
    print(json.dumps(READERS[protocol](url)))
