"""A run of whole lines added to the end of someone else's text, and taken out again."""


def with_line_ends_of(text: str, block: str) -> str:
    return block.replace("\n", "\r\n") if "\r\n" in text else block


def append_block(text: str, block: str) -> str:
    return text + with_line_ends_of(text, f"\n{block}" if text else block)


def cut_block(text: str, start: int, end: int) -> str:
    """The line break that set it apart goes with it, unless that would join two lines."""
    before, after = text[:start], text[end:]
    shorter = before.removesuffix("\n").removesuffix("\r")
    return (shorter if shorter.endswith("\n") or not after else before) + after
