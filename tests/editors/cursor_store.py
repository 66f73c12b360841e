from tests.support.cursor import CursorStore, answered, prompt, reply, shell

EDITOR = "cursor"
MOVED_BY = ("XDG_CONFIG_HOME", ".config")


def write(home, name, folder, turns):
    store = CursorStore(home)
    bubbles = [
        bubble
        for turn in turns
        for bubble in (
            prompt(turn.prompt),
            shell(turn.command, turn.output, exitCode=turn.exit_code),
            reply(turn.reply),
        )
    ]
    store.save(name, bubbles, folder=folder)
    store.close()
    return store.path


def stop_payload(path, name, folder, turn):
    return answered(name, turn.prompt, turn.reply, folder=folder)
