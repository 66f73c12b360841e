"""Telling what a person typed from everything else that Codex files under the user's role."""

import re

_INJECTED = (
    "<environment_context>",
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<skill>",
    "<user_action>",
    "<recommended_plugins>",
    "<goal_context>",
    "<codex_internal_context",
)
_SYSTEM_PROMPT = re.compile(
    r"\s*<(?:(?:permissions |skills_|apps_|plugins_)instructions|app-context|collaboration_mode|multi_agent_mode)>"
)
_CODEX_TAG = re.compile(r"\s*<[a-z]+_[a-z_]+[ >]")
_REQUEST = re.compile(r"^## My request for Codex:[ \t\r]*$", re.M)
_FOLDER = re.compile(r"(?:<cwd>|Current working directory: )([^<\r\n]+)")


def is_injected(text: str) -> bool:
    return text.lstrip().startswith(_INJECTED)


def looks_injected(text: str) -> bool:
    """Also true of tags that Codex may add in future. Only safe where the prompt has a record of its own.

    A prompt that begins with such a tag is then kept twice, and `<private>` counts only in the prompt.
    """
    return is_injected(text) or (bool(_CODEX_TAG.match(text)) and "<private" not in text.lower())


def is_system_prompt(text: str) -> bool:
    """Codex's standing orders to the model: pages that are the same in every thread, and would match any search."""
    return bool(_SYSTEM_PROMPT.match(text))


def split_typed(text: str) -> tuple[str, str]:
    """What the app wrapped around a prompt, and what was typed."""
    heading = _REQUEST.search(text) if text.lstrip().startswith("#") else None
    return (text[: heading.start()].strip(), text[heading.end() :].strip()) if heading else ("", text.strip())


def folder_in(text: str) -> str:
    found = _FOLDER.search(text) if text.lstrip().startswith("<environment_context>") else None
    return found[1] if found else ""
