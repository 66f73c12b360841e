import pytest

from afterword.archive.corrections import correct
from afterword.archive.reads import read_conversation
from afterword.model import Message, Richness, Tool
from tests.support.mongo import turn


@pytest.fixture
def laptop(server, machine):
    return machine(server, layout="karuo")


@pytest.fixture
def messages(server):
    return server.database["消息内容"]


@pytest.fixture
def conversations(server):
    return server.database["对话记录"]


def in_order(messages):
    return [message["消息ID"] for message in messages.find().sort("_id")]


def roll_up(server):
    return {row["名称"]: row["对话数"] for row in server.database["项目分类"].find()}


def fill(messages, *ids):
    for message_id in ids:
        messages.insert_one(
            {"对话ID": "a", "消息ID": message_id, "内容": "old", "工具调用数": 3, "向量": [1]}
        )


def test_it_has_that_systems_fields_and_prose_only(server, laptop, conversations, messages):
    call = Message("t", "tool", tool=Tool("shell", "shell"))
    laptop.store(
        "abcdefghij", Message("p", "prompt", " fix the bug\r\nnow "), call, Message("r", "reply", "ok")
    )
    laptop.push()

    conversation = conversations.find_one()
    assert set(conversation) == {
        *("_id", "对话ID", "名称", "副标题", "项目", "标签", "创建时间", "更新时间", "迁移时间", "消息数量"),
        *(
            "mongo_sync_last_at",
            "是否Agent",
            "模型配置",
            "关联文件",
            "首条消息",
            "来源",
            "来源工作区",
            "同步版本",
        ),
    }
    assert [conversation[field] for field in ("名称", "项目", "标签", "消息数量", "首条消息")] == [
        *("对话 abcdefgh", "未分类", ["bug修复"], 3, "fix the bug\nnow")
    ]
    assert set(messages.find_one()) == {
        *("_id", "对话ID", "消息ID", "类型", "角色", "内容", "创建时间"),
        *("是否Agent", "Token用量", "工具调用数", "代码块数"),
    }
    assert [(each["消息ID"], each["类型"], each["角色"]) for each in messages.find().sort("_id")] == [
        ("p", 1, "用户"),
        ("r", 2, "AI"),
    ]
    assert roll_up(server) == {"未分类": 1}


def test_twins_and_late_insertions_keep_the_order(laptop, messages):
    laptop.hook("a", request_id="g", prompt="question 0", reply="answer 0")
    laptop.push()
    transcript = [Message("x", "prompt", "question 0"), Message("y", "reply", "answer 0")]
    laptop.store("a", *transcript, richness=Richness.TRANSCRIPT)
    laptop.push()
    prompt, reply = turn(0)
    laptop.store("a", prompt, Message("late", "reply", "looking"), reply, *turn(1))
    laptop.push()

    assert in_order(messages) == ["p0", "late", "r0", "p1", "r1"]


def test_a_new_turn_is_all_that_is_sent_and_a_rewound_one_goes(laptop, messages):
    laptop.store("a", *turn(0), *turn(1))
    laptop.push()
    laptop.store("a", *turn(0), *turn(1), *turn(2))
    assert laptop.push().messages == 2

    laptop.store("a", *turn(0), *turn(3))
    laptop.push()

    assert in_order(messages) == ["p0", "r0", "p3", "r3"]


def test_adoption_keeps_what_is_not_ours(server, laptop, conversations, messages):
    theirs = {
        "对话ID": "a",
        "项目": "存客宝",
        "标签": ["存客宝", "部署", "重要"],
        "来源": "手动归档",
        "备注": "keep",
    }
    conversations.insert_many([dict(theirs), dict(theirs), {"对话ID": "other", "项目": None}])
    server.database["项目分类"].insert_one({"名称": "emptied", "对话数": 7})
    fill(messages, "p0", "p1", "pruned", "r1", "p0")
    laptop.store("a", *turn(0), *turn(1))

    assert laptop.push().status.state == "ok"

    assert in_order(messages) == ["p0", "r0", "p1", "pruned", "r1"]
    moved = messages.find_one({"消息ID": "r1"})
    assert (moved["内容"], moved["工具调用数"], moved["向量"]) == ("answer 1", 3, [1])
    (conversation,) = conversations.find({"对话ID": "a"}, list(theirs))
    assert sorted(conversation.pop("标签")) == sorted(theirs.pop("标签"))
    assert conversation == theirs | {"_id": conversation["_id"]}
    local = read_conversation(laptop.archive, 1)
    assert (local.project, sorted(local.tags)) == ("存客宝", ["deployment", "存客宝", "重要"])
    assert roll_up(server) == {"存客宝": 1, "未分类": 1, "emptied": 0}


def test_unclassified_is_no_choice(laptop, conversations):
    conversations.insert_one({"对话ID": "a", "项目": "未分类", "标签": []})
    laptop.store("a", *turn(0), folders=["/nowhere/shop"])
    laptop.push()

    assert conversations.find_one()["项目"] == "shop"


def test_console_edits_survive_the_next_push_and_local_ones_still_arrive(server, laptop, conversations):
    opening = Message("p", "prompt", "fix the bug")
    laptop.store("a", opening)
    laptop.push()
    conversations.update_one({}, {"$set": {"项目": "shop", "标签": ["重要"]}})
    laptop.store("a", opening, *turn(1))
    laptop.push()

    assert (conversations.find_one()["项目"], set(conversations.find_one()["标签"])) == (
        "shop",
        {"shop", "重要"},
    )
    assert roll_up(server) == {"未分类": 0, "shop": 1}

    correct(laptop.archive, 1, project="billing", remove=["重要"])
    laptop.push()

    assert (conversations.find_one()["项目"], conversations.find_one()["标签"]) == ("billing", ["billing"])


@pytest.mark.parametrize("left", [["p0", "r0", "r0 (moving)"], ["p0", "r0 (moving)"]])
def test_an_interrupted_move_is_settled(laptop, messages, left):
    fill(messages, *left)
    laptop.store("a", *turn(0))
    laptop.push()

    assert in_order(messages) == ["p0", "r0"]
    assert messages.count_documents({"向量": [1]}) == 2


def test_an_oversized_message_is_cut_and_flagged(laptop, messages):
    laptop.store("a", Message("r", "reply", "—" * 6_000_000))
    laptop.push()
    cut = messages.find_one()
    assert (cut["已截断"], set(cut["内容"])) == (True, {"—"})

    laptop.store("a", Message("r", "reply", "short"))
    laptop.push()
    assert "已截断" not in messages.find_one()


def test_older_index_names_are_accepted_until_asked_to_rename(laptop, conversations):
    conversations.create_index("对话ID", unique=True)
    laptop.push()
    assert "uniq_对话ID" not in conversations.index_information()

    assert laptop.mirror.ensure_indexes() == 0
    assert {"对话ID_1", "uniq_对话ID"} & set(conversations.index_information()) == {"uniq_对话ID"}


def test_ensure_indexes_removes_duplicates_but_not_documents_without_keys(real_server, machine):
    messages = real_server.database["消息内容"]
    fill(messages, "p0", "r0", "p0", "p0", None, None)

    assert machine(real_server, layout="karuo").mirror.ensure_indexes() == 2
    assert in_order(messages) == ["p0", "r0", None, None]
    assert messages.index_information()["uniq_对话ID_消息ID"]["unique"]


def test_text_search_works(real_server, machine):
    laptop = machine(real_server, layout="karuo")
    laptop.store("a", *turn(0))
    laptop.push()

    assert real_server.database["消息内容"].distinct("消息ID", {"$text": {"$search": "answer"}}) == ["r0"]
