"""Lists the coding agents that sessionkit knows, by name. To add one, write its adapter and list it here."""

from sessionkit.agents.tools.base import Tool
from sessionkit.agents.tools.claude import Claude
from sessionkit.agents.tools.codex import Codex
from sessionkit.agents.tools.cursor import Cursor
from sessionkit.agents.tools.gemini import Gemini

TOOLS: dict[str, Tool] = {tool.name: tool for tool in (Claude(), Codex(), Gemini(), Cursor())}
