"""One adapter for each tool. To add a tool, add its module and list it here."""

from sessionkit.hosts.agents.tools.base import Tool
from sessionkit.hosts.agents.tools.claude import Claude
from sessionkit.hosts.agents.tools.codex import Codex
from sessionkit.hosts.agents.tools.cursor import Cursor
from sessionkit.hosts.agents.tools.gemini import Gemini

TOOLS: dict[str, Tool] = {tool.name: tool for tool in (Claude(), Codex(), Gemini(), Cursor())}
