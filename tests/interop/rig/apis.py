"""The four model APIs that hosts speak. Every answer counts one token in and one out.

`read` yields each item of a request's conversation as a speaker and a text. `stream` returns the
events of an answer. The errors imitate the vendors', and are not recordings.
"""

import json

USER, MODEL, TOOL = "user", "model", "tool"
REFUSED = "The mock refuses."


def _flatten(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)


def _named(events):
    return [f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}" for kind, data in events]


class Responses:
    """OpenAI's Responses."""

    def read(self, body):
        for item in body["input"]:
            if item.get("role") == "assistant" or item.get("type", "").endswith("_call"):
                yield MODEL, ""
            elif "output" in item:
                yield TOOL, _flatten(item["output"])
            elif item.get("role") == "user":
                yield USER, _flatten(item["content"])

    def stream(self, answer, token):
        if isinstance(answer, str):
            item = {"type": "message", "id": f"msg_{token}", "role": "assistant"}
            item["content"] = [{"type": "output_text", "text": answer}]
        else:
            item = {"type": "function_call", "call_id": f"call_{token}", "name": answer.name}
            item["arguments"] = json.dumps(answer.arguments)
            if answer.namespace:
                item["namespace"] = answer.namespace
        response = {"id": f"resp_{token}"}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return _named(
            [
                ("response.created", {"response": response}),
                ("response.output_item.done", {"item": item}),
                ("response.completed", {"response": {**response, "usage": usage}}),
            ]
        )

    def limit(self, reset_at):
        headers = {
            "x-codex-primary-used-percent": "100.0",
            "x-codex-primary-window-minutes": 300,
            "x-codex-primary-reset-at": reset_at,
        }
        return headers, {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset_at}


class Messages:
    """Anthropic's Messages."""

    def read(self, body):
        for item in body["messages"]:
            if item["role"] == "assistant":
                yield MODEL, ""
            elif item["role"] == "user":
                yield USER, _flatten(item["content"])
                for part in () if isinstance(item["content"], str) else item["content"]:
                    if part["type"] == "tool_result":
                        yield TOOL, _flatten(part.get("content"))

    def stream(self, answer, token):
        if isinstance(answer, str):
            opening, filling = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
        else:
            opening = {"type": "tool_use", "id": f"toolu_{token}", "name": answer.name, "input": {}}
            filling = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{token}", "type": "message", "role": "assistant", "model": "mock"}
        reason = "end_turn" if isinstance(answer, str) else "tool_use"
        return _named(
            [
                ("message_start", {"message": {**message, "content": [], "usage": usage}}),
                ("content_block_start", {"index": 0, "content_block": opening}),
                ("content_block_delta", {"index": 0, "delta": filling}),
                ("content_block_stop", {"index": 0}),
                ("message_delta", {"delta": {"stop_reason": reason}, "usage": usage}),
                ("message_stop", {}),
            ]
        )

    def limit(self, reset_at):
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": reset_at,
        }
        return headers, {"type": "rate_limit_error"}


class ChatCompletions:
    """OpenAI's Chat Completions."""

    def read(self, body):
        speakers = {"user": USER, "assistant": MODEL, "tool": TOOL}
        for item in body["messages"]:
            if item["role"] in speakers:
                yield speakers[item["role"]], _flatten(item.get("content"))

    def stream(self, answer, token):
        if isinstance(answer, str):
            delta, reason = {"role": "assistant", "content": answer}, "stop"
        else:
            function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
            call = {"index": 0, "id": f"call_{token}", "type": "function", "function": function}
            delta, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        chunk = {"id": token, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        first = {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        last = {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
        return [*(f"data: {json.dumps({**chunk, **c})}" for c in (first, last)), "data: [DONE]"]

    def limit(self, reset_at):
        message = f"You exceeded your current quota. {REFUSED}"
        return {}, {"type": "insufficient_quota", "code": "insufficient_quota", "message": message}


class GenerateContent:
    """Google's Gemini API."""

    def read(self, body):
        for item in body["contents"]:
            if item["role"] == "model":
                yield MODEL, ""
                continue
            for part in item["parts"]:
                if "functionResponse" in part:
                    yield TOOL, "\n".join(map(str, part["functionResponse"]["response"].values()))
                elif "text" in part:
                    yield USER, part["text"]

    def whole(self, answer):
        if isinstance(answer, str):
            part = {"text": answer}
        else:
            part = {"functionCall": {"name": answer.name, "args": answer.arguments}}
        content = {"role": "model", "parts": [part]}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        candidate = {"index": 0, "content": content, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage}

    def stream(self, answer, token):
        return [f"data: {json.dumps(self.whole(answer))}"]

    def limit(self, reset_at):
        failure = {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
        }
        message = f"You exceeded your current quota. {REFUSED}"
        error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message}
        return {}, {**error, "details": [failure]}


_BY_ENDING = {
    "/v1/responses": Responses(),
    "/v1/messages": Messages(),
    "/v1/chat/completions": ChatCompletions(),
    ":streamGenerateContent": GenerateContent(),
    ":generateContent": GenerateContent(),
}


def at(path):
    return next((api for ending, api in _BY_ENDING.items() if path.endswith(ending)), None)
