import json
from datetime import UTC, datetime

from afterword.archive import outbox, progress
from afterword.archive.corrections import correct
from afterword.model import Message, Richness, Tool
from afterword.mongo.state import mirror_status, needs_push
from tests.support.mongo import turn


def texts(database):
    return [message["text"] for message in database.messages.find().sort("seq")]


def roll_up(database):
    return {row["name"]: row["conversations"] for row in database.projects.find()}


def requeue(laptop):
    with laptop.archive.writing():
        outbox.enqueue_everything(laptop.archive)


def test_documents_have_the_json_fields_under_escaped_keys(server, machine):
    laptop = machine(server)
    odd_input = {"a.b\0": 2**63, "$ref": "x"}
    call = Message("t/1", "tool", tool=Tool("shell", "shell", odd_input, "done", "failed"))
    laptop.store("a/b%\n", *turn(0), call, title="Login")

    result = laptop.push()

    assert (result.conversations, result.messages, result.status.state) == (1, 3, "ok")
    (conversation,) = server.database.conversations.find()
    assert conversation["_id"] == "dev/cursor/a%2Fb%25\n"
    assert (conversation["id"], conversation["title"], conversation["user"]) == ("a/b%\n", "Login", "dev")
    assert conversation["created_at"] == datetime(2026, 1, 1, tzinfo=UTC)
    assert conversation["counts"] == {"prompt": 1, "reply": 1, "thinking": 0, "tool": 1, "failed_tool": 1}
    assert conversation["machine"] == laptop.archive.state("machine")
    message = server.database.messages.find_one({"seq": 2})
    assert message["_id"] == "dev/cursor/a%2Fb%25\n/t%2F1"
    assert (message["conversation"], message["conversation_id"]) == (conversation["_id"], "a/b%\n")
    assert json.loads(message["tool"]["input"]) == odd_input
    assert "conversation_id_1_seq_1" in server.database.messages.index_information()


def test_only_what_changed_is_sent(server, machine):
    laptop = machine(server)
    laptop.store("a", *turn(0))
    laptop.store("b", *turn(0))
    laptop.push()
    assert not needs_push(laptop.archive)
    assert laptop.push().conversations == 0

    laptop.store("a", *turn(0), *turn(1))
    result = laptop.push()

    assert (result.conversations, result.messages) == (1, 2)
    assert server.database.messages.count_documents({}) == 6


def test_sending_again_repairs_and_doubles_nothing(server, machine):
    laptop = machine(server)
    laptop.store("a", *turn(0))
    laptop.push()
    server.database.conversations.delete_many({})
    server.database.messages.update_many({}, {"$set": {"text": "damaged"}})
    requeue(laptop)

    assert laptop.push().status.set_aside == 0
    assert texts(server.database) == ["question 0", "answer 0"]


def test_a_stored_twin_replaces_the_live_event(server, machine):
    laptop = machine(server)
    laptop.hook("a", request_id="g", prompt="question 0", reply="answer 0")
    laptop.push()
    keys = server.database.messages.distinct("_id")
    laptop.store("a", *turn(0))
    laptop.push()

    assert server.database.messages.distinct("_id") == keys
    assert server.database.messages.distinct("live") == [False]


def test_events_that_a_richer_source_made_redundant_are_removed(server, machine):
    laptop = machine(server)
    prompt, reply = turn(0)
    laptop.store("a", prompt, Message("x", "reply", "rough"), reply, richness=Richness.TRANSCRIPT)
    laptop.push()
    laptop.store("a", prompt, reply)
    laptop.push()

    assert texts(server.database) == ["question 0", "answer 0"]


def test_a_stale_revision_does_not_overwrite_a_later_one(server, machine):
    old, new = machine(server, "old"), machine(server, "new")
    old.store("a", Message("p", "prompt", "before"), title="Before")
    new.store("a", Message("p", "prompt", "after"), title="After")
    new.archive.rows("UPDATE outbox SET revision = revision + 60000")
    new.push()

    status = old.push().status

    assert (status.state, status.set_aside) == ("ok", 0)
    assert texts(server.database) == ["after"]
    assert server.database.conversations.distinct("title") == ["After"]


def test_a_change_made_during_a_push_stays_queued(server, machine):
    laptop = machine(server)
    laptop.store("a", *turn(0))
    calls = []

    def change_once_read():
        if len(calls) == 1:
            laptop.store("a", *turn(0), *turn(1))
        calls.append(None)
        return False

    assert laptop.push(should_stop=change_once_read).status.pending == 1
    assert laptop.push().status.state == "ok"
    assert len(texts(server.database)) == 4


def test_a_push_stopped_inside_a_conversation_resumes(server, machine):
    laptop = machine(server)
    laptop.store("a", *(Message(str(n), "reply", f"{n} " * 20_000) for n in range(100)))

    stopped = laptop.push(should_stop=lambda: server.database.messages.count_documents({}) > 0)
    assert (stopped.conversations, stopped.status.state) == (0, "waiting")
    assert 0 < stopped.messages < 100

    assert laptop.push().status.state == "ok"
    assert [int(text.split()[0]) for text in texts(server.database)] == list(range(100))


def test_the_roll_up_follows_a_correction(server, machine):
    laptop = machine(server)
    laptop.store("a", *turn(0))
    laptop.push()
    assert roll_up(server.database) == {"unclassified": 1}

    correct(laptop.archive, 1, project="billing")

    assert laptop.push().messages == 0
    assert roll_up(server.database) == {"unclassified": 0, "billing": 1}
    assert server.database.conversations.find_one()["corrections"]["project"] == "billing"


def test_another_target_gets_everything(server, machine):
    laptop = machine(server)
    laptop.store("a", *turn(0))
    laptop.push()

    renamed = machine(server, user="other")

    assert mirror_status(renamed.archive).pending == 1
    assert renamed.push().messages == 2
    assert sorted(server.database.conversations.distinct("_id")) == ["dev/cursor/a", "other/cursor/a"]


def test_an_oversized_event_is_split_and_its_parts_go_when_it_shrinks(server, machine):
    laptop = machine(server)
    output = "数据。" * 2_000_000
    laptop.store("a", Message("t", "tool", tool=Tool("read", "read", {}, output)))
    laptop.push()

    message = server.database.messages.find_one()
    parts = list(server.database.message_parts.find({"message": message["_id"]}).sort("part"))
    assert message["parts"] == len(parts) == 5
    whole = message["tool"]["output"] + "".join(part["text"] for part in parts) == output
    assert whole

    laptop.store("a", Message("t", "tool", tool=Tool("read", "read", {}, "short")))
    laptop.push()

    assert server.database.messages.find_one()["parts"] == 0
    assert server.database.message_parts.count_documents({}) == 0


def test_an_unwritable_document_is_set_aside_until_it_can_be_written(real_server, machine):
    real_server.database.create_collection("messages", validator={"text": {"$ne": "answer 0"}})
    laptop = machine(real_server)
    laptop.store("a", *turn(0), *turn(1))

    status = laptop.push().status

    assert (status.state, status.set_aside) == ("ok", 1)
    assert texts(real_server.database) == ["question 0", "question 1", "answer 1"]
    assert progress.list_skipped(laptop.archive) == [
        ("mongodb", "cursor:a", "r0", "the collection's validator rejects it (error 121)")
    ]

    real_server.database.command("collMod", "messages", validator={})
    requeue(laptop)
    assert laptop.push().status.set_aside == 0


def test_a_collision_in_a_foreign_unique_index_is_set_aside(real_server, machine):
    real_server.database.messages.create_index("kind", unique=True)
    laptop = machine(real_server)
    laptop.store("a", *turn(0), *turn(1))

    assert laptop.push().status.set_aside == 2
