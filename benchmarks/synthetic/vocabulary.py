"""Word lists: real words where frequency matters, invented ones in the long tail."""

import random
from collections.abc import Callable, Sequence

ENGLISH_SIZE = 50_000
CHINESE_SIZE = 8_000

# Roughly in order of frequency, since a word's position is its Zipf rank.
_ENGLISH = """
the to a and of is in it that for this with not on be as if we you file are an from by so can now but or
will test error function have code has all when no use should at which new then add let need check run
value data type name there one do only also was each first into line change return call set get more
what see same before after make update list path user because still here they any does just how up out
method class string config request build case like than would these two other both without already
fix issue result response module message key default field server client state query table index version
command output input create read write remove find look try work keep start next last current missing
object array number item event handler service component page view model schema database cache token
import export package library script folder directory project branch commit merge review log debug
option parameter argument variable constant interface pattern format parse load save send open close
where why while until since about over under between through again instead however actually
empty null true false valid invalid correct wrong simple small large old full single multiple different
failed passed added changed updated removed created called used using running working existing expected
tests files errors functions values types changes lines calls users requests results messages fields
time date size count length limit offset range order sort filter search match replace insert delete
session account password login permission role access auth header body status route endpoint url api
thread process task job queue worker lock timeout retry delay batch stream buffer memory disk network
connection socket port host address proxy container image cluster deploy release pipeline environment
button form layout style color text label icon modal dialog menu panel window screen render click
row column record entry node tree graph map hash id source target context scope block loop condition
exception warning trace stack bug crash problem cause reason solution approach step plan note example
feature support implement refactor rename move copy extract handle validate verify ensure allow avoid
performance slow fast optimize profile benchmark latency metric report chart analysis summary total
document documentation readme comment guide section description title content template link reference
install setup dependency compile lint mock fixture assert coverage unit integration suite snapshot
migration transaction rollback backup restore sync async await promise callback hook listener signal
payment invoice customer product price cart checkout email notification upload download storage bucket
python javascript typescript rust java react django docker kubernetes postgres redis sqlite git npm
json yaml html css http sql regex unicode binary encode decode serialize convert transform compute
local remote global private public static internal external shared common base main core util helper
manager provider factory builder adapter wrapper controller router parser reader writer logger runner
enable disable toggle reset clear refresh reload restart stop cancel abort skip ignore include exclude
good better best right sure likely possible necessary safe clean ready done complete available required
seems means shows returns uses needs makes takes gives happens works fails contains depends matches
way part point place side end top bottom left inside outside above below within across during once
always never often again maybe probably exactly directly properly correctly currently automatically
think know want help understand explain show tell give take put go come say mean found made got
"""
_CHINESE = """
的 了 是 在 我 这个 和 文件 不 有 需要 可以 代码 一下 问题 我们 函数 使用 没有 如果 测试 修改 数据
错误 配置 已经 现在 然后 因为 所以 但是 应该 检查 添加 运行 返回 调用 方法 接口 用户 请求 结果 参数
类型 项目 功能 实现 更新 删除 创建 读取 写入 查询 字段 模块 组件 页面 服务 日志 版本 命令 输出 输入
路径 目录 变量 对象 数组 字符串 数据库 缓存 修复 优化 部署 分析 文档 性能 异常 失败 成功 处理 逻辑
状态 事件 消息 任务 线程 连接 超时 重试 权限 登录 密码 订单 支付 列表 按钮 样式 布局 渲染 依赖 安装
编译 构建 发布 环境 容器 分支 提交 合并 索引 事务 迁移 备份 同步 异步 默认 原因 方案 步骤 注意 例如
首先 接下来 最后 同时 另外 目前 直接 正确 确认 支持 包含 通过 根据 对于 什么 怎么 为什么
"""
_ONSETS = "b c d f g h j k l m n p r s t v w br ch cl cr dr fl gr pl pr sh sp st th tr"
_VOWELS = "a e i o u a e i o ea ou io"
_ENDINGS = "n r s t l d m er ed ing ion al ly ment or ic ate ize"


def english(rng: random.Random) -> list[str]:
    """Return the Latin-script vocabulary, most frequent word first."""
    onsets, vowels, endings = _ONSETS.split(), _VOWELS.split(), ["", "", "", *_ENDINGS.split()]

    def invent() -> str:
        syllables = (rng.choice(onsets) + rng.choice(vowels) for _ in range(rng.choice((1, 2, 2, 2, 3))))
        return "".join(syllables) + rng.choice(endings)

    return _extend(_ENGLISH.split(), ENGLISH_SIZE, invent)


def chinese(rng: random.Random) -> list[str]:
    """Return the Chinese vocabulary, most frequent word first."""
    head = _CHINESE.split()
    # Rows 16 to 55 of GB 2312 are the characters in everyday use.
    everyday = [
        bytes((row, cell)).decode("gb2312") for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF)
    ]
    characters = list("".join(head)) * 8 + everyday
    return _extend(
        head, CHINESE_SIZE, lambda: "".join(rng.choices(characters, k=rng.choice((2, 2, 2, 3, 4))))
    )


def zipf_table(words: Sequence[str], slots: int) -> list[str]:
    """Repeat each word in proportion to 1/rank: a uniform draw is much quicker than a weighted one."""
    harmonic = sum(1 / rank for rank in range(1, len(words) + 1))
    table: list[str] = []
    for rank, word in enumerate(words, 1):
        table += [word] * max(1, round(slots / (rank * harmonic)))
    return table


def _extend(head: Sequence[str], size: int, invent: Callable[[], str]) -> list[str]:
    words = dict.fromkeys(head)
    while len(words) < size:
        words[invent()] = None
    return list(words)
