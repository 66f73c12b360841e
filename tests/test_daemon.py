"""Real processes: the daemon, the installed hook, `kill -9` and a `mongod` that goes away."""

import json
import os
import random
import signal
import subprocess
import threading
import time

import psutil
import pymongo
import pytest

from afterword.service import daemon
from tests.support.cursor import answered, asked, prompt, reply, shell, user_line
from tests.support.product import wait_for


@pytest.fixture(autouse=True)
def quick_polls(afterword):
    afterword.configure("[daemon]\npoll_seconds = 0.1\n")


def call_installed_hook(afterword, payload):
    hooks = json.loads((afterword.user_home / ".cursor/hooks.json").read_text())["hooks"]
    [entry] = hooks[payload["hook_event_name"]]
    # An editor's hook has none of the shell's variables.
    ran = subprocess.run(
        entry["command"], shell=True, input=json.dumps(payload).encode(), env={}, capture_output=True
    )
    assert (ran.returncode, ran.stderr) == (0, b"")


def fill(cursor, conversations, output="x"):
    for number in range(conversations):
        cursor.save(f"c{number}", [prompt(f"Task {number}"), *[shell("cat", output)] * 20, reply("Done")])


def test_file_events_alone_are_enough(afterword, cursor):
    cursor.save("c", [prompt("One")])
    afterword.configure("[daemon]\npoll_seconds = 3600\n")
    afterword.start_daemon()
    wait_for(lambda: afterword.found("One"))
    cursor.save("c", [prompt("One"), reply("stored")])
    wait_for(lambda: afterword.found("stored"))
    afterword.spool(asked("c", "r", "hooked"))
    wait_for(lambda: afterword.found("hooked"))


def test_it_finds_stores_that_appear_later_and_leaves_cleanly(afterword, cursor):
    process = afterword.start_daemon()
    assert afterword.start("daemon", stderr=subprocess.DEVNULL).wait() == 1
    cursor.save("c", [prompt("private wording")])
    cursor.transcript("t", [user_line("private wording")])
    wait_for(lambda: len(afterword.found("wording")) == 2)
    process.send_signal(signal.SIGTERM)
    assert process.wait(20) == 0
    assert afterword.json("status")["daemon"] == {"running": False, "pid": None}
    log = afterword.home.log.read_text()
    assert ("Stored" in log, "wording" in log) == (True, False)


def test_it_follows_the_settings_and_pauses_while_they_are_broken(afterword, cursor):
    cursor.save("c", [prompt("An invoice")])
    afterword.start_daemon()
    wait_for(afterword.conversations)
    afterword.configure("[privacy")
    wait_for(lambda: "Capture is paused" in afterword.home.log.read_text())
    afterword.spool(asked("d", "r", "Later", folder="/work/acme"))
    afterword.configure('[projects]\nbilling = ["invoice"]\n[privacy]\nexclude = ["/work/acme"]')
    wait_for(lambda: afterword.conversations()["c"]["project"] == "billing")
    wait_for(lambda: not list(afterword.home.spool.iterdir()))
    assert b"Later" not in afterword.stored_bytes()


def test_a_hook_starts_a_daemon_that_yields_to_the_service(afterword):
    afterword.json("install", "--no-service")
    call_installed_hook(afterword, asked("c", "r", "Anyone there?"))
    wait_for(lambda: afterword.found("anyone"))
    on_demand = afterword.json("status")["daemon"]["pid"]
    assert afterword.start_daemon().pid != on_demand


def test_an_on_demand_daemon_leaves_when_it_is_quiet(afterword, monkeypatch):
    monkeypatch.setattr(daemon, "QUIET_SECONDS", 0.3)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(os, "umask", lambda _: 0)
    monkeypatch.setattr(daemon, "start_logging", lambda _: None)
    release = daemon.DaemonLock.release
    late = [asked("c", "r", "As it was leaving")]
    monkeypatch.setattr(
        daemon.DaemonLock, "release", lambda lock: (late and afterword.spool(late.pop()), release(lock))
    )
    assert daemon.run_daemon(afterword.home, on_demand=True)
    assert afterword.found("leaving") == ["c"]


def test_a_manual_sync_beside_the_daemon_returns_with_its_work_stored(afterword, cursor):
    fill(cursor, 80)
    afterword.start_daemon()
    bubbles = []
    for turn in range(15):
        bubbles += [prompt(f"Question {turn}"), reply(f"Answer {turn}")]
        afterword.spool(asked("live", f"r{turn}", f"Question {turn}"))
        cursor.save("live", bubbles)
        assert afterword.sync()["events"] == 80 * 22 + len(bubbles)
    assert {(event["surface"], event["live"]) for event in afterword.events("live")} == {("current", False)}


def test_cursor_never_waits_for_us(afterword, cursor):
    fill(cursor, 40)
    afterword.start_daemon()
    wait_for(afterword.conversations)
    # The writer has no busy timeout, so any wait would raise.
    for turn in range(150):
        cursor.save("busy", [prompt("Go"), reply("word " * turn + "end" * (turn == 149))])
        time.sleep(0.003)
    wait_for(lambda: afterword.found("end"))
    assert len(afterword.events("busy")) == 2


def test_kill_9_during_an_import_loses_and_doubles_nothing(afterword, cursor):
    dice = random.Random(7)
    fill(cursor, 200, " ".join(f"word{dice.randrange(9999)}" for _ in range(1200)))
    interrupted = 0
    while (before := afterword.json("status")["conversations"]) < 200:
        process = afterword.start("sync", stdout=subprocess.DEVNULL)
        wait_for(lambda: afterword.json("status")["conversations"] > before)
        workers = psutil.Process(process.pid).children()
        time.sleep(dice.uniform(0, 0.1))
        process.kill()
        process.wait()
        wait_for(lambda: not any(map(is_alive, workers)))  # noqa: B023
        interrupted += afterword.json("status")["conversations"] < 200
    assert interrupted
    assert afterword.sync()["events"] == 200 * 22
    counts = {"prompt": 1, "reply": 1, "thinking": 0, "tool": 20, "failed_tool": 0}
    assert [one["counts"] for one in afterword.conversations().values()] == [counts] * 200
    assert len(afterword.found("Done", "--limit", "0")) == 200


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_every_event_reaches_a_mongod_that_stops_midway_exactly_once(afterword, cursor, mongod):
    afterword.configure(f'[mongo]\nuri = "{mongod.uri}"\ndatabase = "end_to_end"\ntimeout_seconds = 1\n')
    afterword.json("install", "--no-service")
    afterword.start_daemon()
    bubbles = []

    def turn(number, saved=True):
        call_installed_hook(afterword, asked("c", f"r{number}", f"Question {number}"))
        call_installed_hook(afterword, answered("c", f"r{number}", f"Answer number{number}"))
        wait_for(lambda: afterword.found(f"number{number}"))
        bubbles.extend(
            [
                prompt(f"Question {number}", requestId=f"r{number}"),
                shell("ls"),
                reply(f"Answer number{number}"),
            ]
        )
        if saved:
            cursor.save("c", bubbles)
            wait_for(lambda: len(afterword.events("c")) == len(bubbles))

    def mirror():
        return afterword.json("status")["mongo"]

    turn(1)
    turn(2, saved=False)
    wait_for(lambda: mirror()["state"] == "ok")
    stopping = threading.Thread(target=mongod.stop)
    stopping.start()
    turn(3)
    stopping.join()
    turn(4)
    wait_for(lambda: mirror()["state"] == "unreachable")
    assert mirror()["pending"] == 1
    mongod.start()
    turn(5)
    wait_for(lambda: mirror()["state"] == "ok", seconds=60)
    with pymongo.MongoClient(mongod.uri) as client:
        mirrored = list(client.end_to_end.messages.find().sort("seq"))
    fields = ("key", "seq", "kind", "text", "live")
    assert [[one[name] for name in fields] for one in mirrored] == [
        [one[name] for name in fields] for one in afterword.events("c")
    ]
    assert len(mirrored) == 15
