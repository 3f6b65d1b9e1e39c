"""The MCP server, on stdio. The SDK takes about a second to import, so nothing else imports this module."""

import os
from collections.abc import Mapping
from typing import Any

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from mycelium import __version__
from mycelium.api import Journal, storage_errors
from mycelium.hosts import prompt
from mycelium.hosts.mcp_tools import TOOLS, Tool, as_json
from mycelium.journal import identity, locate, text
from mycelium.journal.errors import Conflict, MyceliumError
from mycelium.journal.store import Notify, silent

_PREFACE = (
    "Memory across sessions. Each command below is a tool here: --a-flag is the argument a_flag, stdin is `content`.\n"
)
# A host passes few variables to its servers, but it does say who it is.
_AGENT_OF_CLIENT = {"pi": identity.PI, "claude-code": identity.CLAUDE, "codex-mcp-client": identity.CODEX}
_FAULTS_SHOWN = 3


def serve() -> None:
    """Answer one client until it closes stdin."""
    try:
        anyio.run(_Connection().run)
    except* BrokenPipeError:  # the client went away in the middle of an answer
        pass


class _Connection:
    def __init__(self) -> None:
        self.location = locate.find()
        self.identity = identity.current()
        self.server: Server[Any] = Server(
            "mycelium", version=__version__, on_list_tools=self.list_tools, on_call_tool=self.call_tool
        )
        self.server.middleware.append(self.greet)
        self.options = self.server.create_initialization_options()

    async def run(self) -> None:
        async with stdio_server() as (incoming, outgoing):
            await self.server.run(incoming, outgoing, self.options)

    async def greet(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        """The instructions say who the agent is, so they are composed once the client has named itself."""
        if ctx.method in ("initialize", "server/discover"):
            instructions = await anyio.to_thread.run_sync(self._instructions, ctx)
            self.server.instructions = self.options.instructions = instructions
        return await call_next(ctx)

    async def list_tools(self, ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(name, tool) for name, tool in TOOLS.items()])

    async def call_tool(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            unknown = text.clip(params.name, 40)
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {unknown!r}; choose from {', '.join(TOOLS)}")
        hints: list[str] = []
        output, is_error = await anyio.to_thread.run_sync(self._call, ctx, params, hints.append)
        # Hints are a block of their own, as they are a stream of their own in the CLI.
        said = "\n".join(f"mycelium: {text.one_line(hint)}" for hint in hints)
        blocks = [block for block in (output, said) if block] or ["(empty)"]
        return types.CallToolResult(content=[_text(block) for block in blocks], is_error=is_error)

    def _call(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams, notify: Notify
    ) -> tuple[str, bool]:
        tool = TOOLS[params.name]
        # Some models send null for each argument that they do not use.
        given = {name: value for name, value in (params.arguments or {}).items() if value is not None}
        try:
            with storage_errors():
                return tool.model_validate(given).run(self._journal(ctx, notify)), False
        except ValidationError as error:
            return _argument_faults(tool, error), True
        except Conflict as conflict:
            return as_json(conflict.envelope), True
        except MyceliumError as error:
            return text.one_line(str(error)), True

    def _instructions(self, ctx: ServerRequestContext[Any, Any]) -> str:
        try:
            with storage_errors():
                return _PREFACE + prompt.compose(self._journal(ctx, silent).store)
        except MyceliumError as error:
            return f"Memory is UNAVAILABLE; tell the user: {text.one_line(str(error))}"

    def _journal(self, ctx: ServerRequestContext[Any, Any], notify: Notify) -> Journal:
        agent, session = self.identity
        if not os.environ.get("MYCELIUM_AGENT_ID"):
            agent = _AGENT_OF_CLIENT.get(_client_name(ctx), agent)
        if not os.environ.get("MYCELIUM_SESSION_ID"):
            session = _text_at(ctx.params, "_meta", "threadId") or session  # Codex's, as its hooks log it
        return Journal(self.location, agent_id=agent, session_id=session, notify=notify)


def _client_name(ctx: ServerRequestContext[Any, Any]) -> str:
    known = ctx.session.client_params
    return known.client_info.name if known else _text_at(ctx.params, "clientInfo", "name")


def _text_at(value: object, *keys: str) -> str:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, str) else ""


def _text(block: str) -> types.ContentBlock:
    return types.TextContent(text=block.encode(errors="backslashreplace").decode())


def _describe(name: str, tool: type[Tool]) -> types.Tool:
    schema = tool.model_json_schema()
    required = schema.get("required", [])
    fields = sorted(schema["properties"].items(), key=lambda field: field[0] not in required)
    return types.Tool(
        name=name,
        description=" ".join(schema["description"].split()),
        input_schema={
            "type": "object",
            "properties": {key: _lean(field) for key, field in fields},
            **({"required": required} if required else {}),
            "additionalProperties": False,
        },
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == "reads", destructive_hint=tool.effect == "replaces", open_world_hint=False
        ),
    )


def _lean(field: dict[str, Any]) -> dict[str, Any]:
    """Without titles, empty defaults and `or null`, which would cost context in every request."""
    said = {key: field[key] for key in ("type", "enum", "default", "description") if field.get(key)}
    return {**field.get("anyOf", [{}])[0], **said}


def _argument_faults(tool: type[Tool], error: ValidationError) -> str:
    faults = [
        f"{text.summary('.'.join(map(str, fault['loc'])), 40)}: {fault['msg'].lower()}"
        for fault in error.errors()[:_FAULTS_SHOWN]
    ]
    return f"{'; '.join(faults)}; the arguments are: {', '.join(tool.model_fields) or 'none'}"
