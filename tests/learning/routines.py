"""A developer's history with routines in it. A command that begins with `!` fails, and `@path` is an edit."""

from tests.editors.claude_code_store import assistant, call, result, stamped, text, transcript, user
from tests.editors.kit import write_lines

RELEASE = ["npm run build", "./scripts/upload.sh --env staging", "npm run smoke"]


def converse(home, name, folder, *turns):
    records = []
    for prompt, commands in turns:
        records.append(user(prompt))
        for command in commands:
            at, failed = f"t{len(records)}", command.startswith("!")
            block = call(at, command.removeprefix("!"))
            if command.startswith("@"):
                block |= {"name": "Edit", "input": {"file_path": f"{folder}/{command[1:]}"}}
            records += [
                assistant(block, f"m{at}"),
                result(at, "Exit code 1\nno" if failed else "fine", failed),
            ]
        records.append(assistant(text("Done."), f"n{len(records)}"))
    write_lines(transcript(home, name), stamped(name, records, folder))


def plant(afterword, folder, commands=RELEASE, prompt="Deploy to staging", times=5, name="release"):
    for at in range(times):
        converse(afterword.user_home, f"{name}-{at}", folder, (prompt, commands))


def synthesized(afterword):
    afterword.sync()
    return afterword.json("learning", "synthesize")
