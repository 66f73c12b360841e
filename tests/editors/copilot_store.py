from tests.editors.kit import write_lines

EDITOR = "vscode"
MOVED_BY = ("COPILOT_HOME", ".copilot")


def event(kind, agent=None, **data):
    return {"type": kind, "data": data, **({"agentId": agent} if agent else {})}


def start(call_id, tool="bash", agent=None, **arguments):
    return event("tool.execution_start", agent, toolCallId=call_id, toolName=tool, arguments=arguments)


def complete(call_id, output, agent=None):
    return event(
        "tool.execution_complete", agent, toolCallId=call_id, success=True, result={"content": output}
    )


def save(home, name, events, folder="/work/shop"):
    events = [event("session.start", sessionId=name, context={"cwd": str(folder)}), *events]
    stamped = [
        {"id": f"e{at}", "timestamp": f"2026-07-01T09:{at // 60:02}:{at % 60:02}.000Z", **one}
        for at, one in enumerate(events)
    ]
    return write_lines(home / ".copilot" / "session-state" / name / "events.jsonl", stamped)


def write(home, name, folder, turns):
    events = []
    for at, turn in enumerate(turns):
        events += [
            event("user.message", content=turn.prompt),
            start(f"c{at}", command=turn.command),
            complete(f"c{at}", f"{turn.output}\n<exited with exit code {turn.exit_code}>"),
            event("assistant.message", content=turn.reply),
        ]
    return save(home, name, events, folder)


def stop_payload(path, name, folder, turn):
    return {"sessionId": name, "transcriptPath": str(path), "cwd": str(folder), "stopReason": "end_turn"}
