"""What one survey of a database leaves for the next."""

import msgspec


class Position(msgspec.Struct):
    seen: list[str] = msgspec.field(default_factory=lambda: ["", "", ""])
    """The file's stamp when it was last searched at each depth."""
    active: list[str] = []
    rotation: str = ""
    owed: int = 0
    """How many sessions the rotation has to visit before it may rest."""
