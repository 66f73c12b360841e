"""Words too common to say what a conversation is about."""

_ENGLISH = """
a about above after again all also am an and any are as at be because been before being between both but by can
could did do does doing done down during each ever few for from further had has have having he her here hers him
his how i if in into is it its just let me might more most much must my no nor not now of off on once only or
other our ours out over own please s same shall she should so some such t than that the their theirs them then
there these they this those through to too under until up us very was we were what when where which while who
whom whose why will with would you your yours
"""
_CHINESE = "的 了 吗 呢 吧 啊 我 你 他 她 它 们 这 那 是 在 和 把 请 帮 就 都 也 个 么 怎"

STOP_WORDS = frozenset(_ENGLISH.split() + _CHINESE.split())
