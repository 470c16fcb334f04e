"""The tools. None of them can accept, reject or erase anything: agents propose, and the user decides."""

from lorelog.tools.mcp.calling import Tool
from lorelog.tools.mcp.tools import entries, finding, guide, health, reading, work
from lorelog.tools.mcp.tools.guide import INSTRUCTIONS

__all__ = ["INSTRUCTIONS", "TOOLS"]
_LISTED = (
    Tool(health.memex_overview),
    Tool(finding.memex_search),
    Tool(finding.memex_list_projects),
    Tool(finding.memex_list_conversations),
    Tool(finding.memex_recent),
    Tool(reading.memex_get_conversation, has_parts=True),
    Tool(entries.memex_archive_conversation, writes=True),
    Tool(reading.memex_export_markdown, has_parts=True),
    Tool(health.memex_list_sources),
    Tool(health.memex_status),
    Tool(health.memex_sources_status),
    Tool(reading.memex_get, has_parts=True),
    Tool(reading.memex_history),
    Tool(reading.memex_person),
    Tool(entries.memex_propose, writes=True),
    Tool(entries.memex_list_entries),
    Tool(finding.memex_ask),
    Tool(work.memex_brief),
    Tool(work.memex_work),
    Tool(guide.memex_help),
)
TOOLS = {tool.name: tool for tool in _LISTED}
