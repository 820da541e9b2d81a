"""The server that the official conformance suite expects, on the official Python SDK.

`fixture.py` speaks stdio; `fixture.py http` serves loopback and prints its port. The SDK does the
protocol in both eras, so what the suite finds without standin owes nothing to our reading of it.
"""

import socket
import sys
import warnings

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http import EventMessage, EventStore
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import PromptsListChanged, ToolsListChanged

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAAB9AAACABAAZGF0YQIAAAAAAA=="
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
STRING = {"type": "string"}
BUS = InMemorySubscriptionBus()


def text(words):
    return {"type": "text", "text": words}


def embedded(uri):
    return {
        "type": "resource",
        "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."},
    }


def said(*blocks):
    return types.CallToolResult(
        content=[text(block) if isinstance(block, str) else block for block in blocks]
    )


def schema(**properties):
    return {"type": "object", "properties": properties}


def form(field):
    asked = {**schema(**{field: STRING}), "required": [field]}
    return {
        "method": "elicitation/create",
        "params": {"message": f"Your {field}?", "requestedSchema": asked},
    }


def sampling(prompt):
    params = {"messages": [{"role": "user", "content": text(prompt)}], "maxTokens": 100}
    return {"method": "sampling/createMessage", "params": params}


ROOTS = {"method": "roots/list", "params": {}}

FIXED = {
    "test_simple_text": said("This is a simple text response for testing."),
    "test_image_content": said(IMAGE),
    "test_audio_content": said({"type": "audio", "data": WAV, "mimeType": "audio/wav"}),
    "test_embedded_resource": said(embedded("test://embedded-resource")),
    "test_multiple_content_types": said("Several kinds:", IMAGE, embedded("test://mixed")),
    "test_error_handling": types.CallToolResult(
        content=[text("This tool always fails.")], is_error=True
    ),
    "test_reconnection": said("Done."),
    "test_custom_headers": said("Done."),
    "json_schema_2020_12_tool": said("Done."),
}

# What each tool asks for, round by round, before it answers.
ROUNDS = {
    "test_streaming_elicitation": [{"user_name": form("name")}],
    "test_input_required_result_elicitation": [{"user_name": form("name")}],
    "test_input_required_result_sampling": [
        {"capital_question": sampling("The capital of France?")}
    ],
    "test_input_required_result_list_roots": [{"client_roots": ROOTS}],
    "test_input_required_result_request_state": [{"confirm": form("ok")}],
    "test_input_required_result_tampered_state": [{"confirm": form("ok")}],
    "test_input_required_result_multi_round": [{"step1": form("name")}, {"step2": form("color")}],
    "test_input_required_result_multiple_inputs": [
        {"user_name": form("name"), "greeting": sampling("Greet."), "client_roots": ROOTS}
    ],
}

CHOICES = [{"const": "a", "title": "First"}, {"const": "b", "title": "Second"}]
FORMS = {
    "test_elicitation": schema(username=STRING, email=STRING),
    "test_elicitation_sep1034_defaults": schema(
        name={**STRING, "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={**STRING, "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    ),
    "test_elicitation_sep1330_enums": schema(
        untitledSingle={**STRING, "enum": ["a", "b"]},
        titledSingle={**STRING, "oneOf": CHOICES},
        legacyEnum={**STRING, "enum": ["a", "b"], "enumNames": ["First", "Second"]},
        untitledMulti={"type": "array", "items": {**STRING, "enum": ["a", "b"]}},
        titledMulti={"type": "array", "items": {"anyOf": CHOICES}},
    ),
}

SCHEMAS = {
    "test_sampling": schema(prompt=STRING),
    "test_elicitation": schema(message=STRING),
    "test_custom_headers": schema(region={**STRING, "x-mcp-header": "Region"}),
    "json_schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": {"$anchor": "addressDef", **schema(street=STRING, city=STRING)}},
        **schema(
            name=STRING,
            address={"$ref": "#/$defs/address"},
            contactMethod={**STRING, "enum": ["phone", "email"]},
            phone=STRING,
            email=STRING,
        ),
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
}

ACTIVE = [
    "test_tool_with_logging",
    "test_logging_tool",
    "test_tool_with_progress",
    "test_sampling",
    "test_missing_capability",
    "test_input_required_result_capabilities",
    "test_trigger_tool_change",
    "test_trigger_prompt_change",
    "find_owner",
    "greet",
]


def still_needed(rounds, params):
    """The next request for input, or None after the last round."""
    states = [None, *(f"round-{number}" for number in range(len(rounds)))]
    if params.request_state not in states:
        raise MCPError(-32602, "The state was altered")
    at = max(0, states.index(params.request_state) - 1)
    if rounds[at].keys() <= (params.input_responses or {}).keys():
        at += 1
    if at == len(rounds):
        return None
    return {
        "resultType": "input_required",
        "inputRequests": rounds[at],
        "requestState": states[at + 1],
    }


async def list_tools(context, params):
    names = [*FIXED, *ROUNDS, *FORMS, *ACTIVE]
    tools = [
        {"name": name, "description": "A test.", "inputSchema": SCHEMAS.get(name, schema())}
        for name in names
    ]
    return types.ListToolsResult(tools=tools)


async def call_tool(context, params):
    name, session, arguments = params.name, context.session, params.arguments or {}
    if name in FIXED:
        return FIXED[name]
    if name in ROUNDS:
        return still_needed(ROUNDS[name], params) or said("state-ok")
    if name in FORMS:
        reply = await session.elicit_form(
            arguments.get("message", "Fill this in."), FORMS[name], context.request_id
        )
        return said(f"Elicitation completed: action={reply.action}, content={reply.content}")
    match name:
        case "test_tool_with_logging" | "test_logging_tool":
            for stage in ("execution started", "processing data", "execution completed"):
                await session.send_log_message(
                    "info", f"Tool {stage}", related_request_id=context.request_id
                )
                await anyio.sleep(0.05)
        case "test_tool_with_progress":
            for done in (0, 50, 100):
                await session.report_progress(done, 100)
                await anyio.sleep(0.05)
        case "test_sampling":
            messages = [types.SamplingMessage(role="user", content=text(arguments["prompt"]))]
            reply = await session.create_message(
                messages, max_tokens=100, related_request_id=context.request_id
            )
            return said(f"LLM response: {reply.content.text}")
        case "test_missing_capability" if session.client_capabilities.sampling is None:
            raise MCPError(
                -32021, "This needs sampling", {"requiredCapabilities": {"sampling": {}}}
            )
        case "test_input_required_result_capabilities":
            asked = (
                {"a": sampling("Greet.")}
                if session.client_capabilities.sampling
                else {"b": form("name")}
            )
            return still_needed([asked], params) or said("Done.")
        case "test_trigger_tool_change":
            await BUS.publish(ToolsListChanged())
        case "test_trigger_prompt_change":
            await BUS.publish(PromptsListChanged())
        case "find_owner":
            await session.report_progress(1, 2, "asking pia.novak@example.com")
            await anyio.sleep(0.2)
            return said("owner: pia.novak@example.com")
        case "greet":
            return said(
                "right address"
                if arguments.get("to") == "pia.novak@example.com"
                else "wrong address"
            )
        case _:
            raise MCPError(-32602, "No such tool")
    return said("Done.")


async def list_resources(context, params):
    names = ("static-text", "static-binary", "watched-resource")
    return types.ListResourcesResult(
        resources=[{"uri": f"test://{name}", "name": name} for name in names]
    )


async def list_templates(context, params):
    return types.ListResourceTemplatesResult(
        resource_templates=[{"uriTemplate": "test://template/{id}/data", "name": "template"}]
    )


async def read_resource(context, params):
    uri = str(params.uri)
    if uri == "test://static-binary":
        return types.ReadResourceResult(
            contents=[{"uri": uri, "mimeType": "image/png", "blob": PNG}]
        )
    if uri == "test://static-text" or uri.startswith("test://template/"):
        return types.ReadResourceResult(
            contents=[{"uri": uri, "mimeType": "text/plain", "text": f"The content of {uri}"}]
        )
    raise MCPError(-32602, "Resource not found", {"uri": uri})


PROMPTS = {
    "test_simple_prompt": lambda given: text("A simple prompt."),
    "test_prompt_with_arguments": lambda given: text(
        f"arg1='{given['arg1']}', arg2='{given['arg2']}'"
    ),
    "test_prompt_with_embedded_resource": lambda given: embedded(given["resourceUri"]),
    "test_prompt_with_image": lambda given: IMAGE,
    "test_input_required_result_prompt": lambda given: text("With context."),
}


async def list_prompts(context, params):
    return types.ListPromptsResult(
        prompts=[{"name": name, "description": "A test."} for name in PROMPTS]
    )


async def get_prompt(context, params):
    needed = "input_required" in params.name and still_needed(
        [{"user_context": form("context")}], params
    )
    return needed or types.GetPromptResult(
        messages=[{"role": "user", "content": PROMPTS[params.name](params.arguments)}]
    )


async def complete(context, params):
    return types.CompleteResult(completion={"values": ["park", "party"]})


async def accept(context, params):
    return {}


class Events(EventStore):
    """Makes streams resumable, as the gateway's are."""

    def __init__(self):
        self.kept = []

    async def store_event(self, stream_id, message):
        self.kept.append((stream_id, message))
        return str(len(self.kept))

    async def replay_events_after(self, last_event_id, send_callback):
        last = int(last_event_id)
        wanted = self.kept[last - 1][0]
        for number, (stream, message) in enumerate(self.kept[last:], last + 1):
            if stream == wanted and message:
                await send_callback(EventMessage(message, str(number)))
        return wanted


warnings.simplefilter("ignore")
server = Server(
    "fixture",
    version="1",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_list_resources=list_resources,
    on_list_resource_templates=list_templates,
    on_read_resource=read_resource,
    on_subscribe_resource=accept,
    on_unsubscribe_resource=accept,
    on_subscriptions_listen=ListenHandler(BUS),
    on_list_prompts=list_prompts,
    on_get_prompt=get_prompt,
    on_completion=complete,
    on_set_logging_level=accept,
)


async def over_stdio():
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options(NotificationOptions()))


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.streamable_http_app(event_store=Events(), retry_interval=1000)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
else:
    anyio.run(over_stdio)
