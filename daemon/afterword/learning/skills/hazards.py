"""What must not be taught to an agent as a habit."""

import re

from afterword.enrich.redact import Masker

_REST = r"[^\n;&|]{0,200}?"
_BUILD_OUTPUT = r"(?:\./)?(?:dist|build|out|target|coverage|node_modules|\.next|\.cache|\w*cache\w*)/?"
_CLEANS_BUILD = re.compile(rf"\brm(?: -[rf]+)+(?: {_BUILD_OUTPUT})+(?= *(?:$|[;&|`]))", re.MULTILINE)
_OPERATORS = "kubectl|helm|terraform|tofu|pulumi|cdk|docker|podman|aws|gcloud|az|gh|fly|heroku"
_DESTRUCTIVE = {
    "deletes files": r"(?<![\w-])(?:rm|rmdir|rimraf|shred|remove-item|rmtree|del /|rd /)(?![\w-])|\s--?delete\b",
    "discards or rewrites git history": rf"\bgit\b{_REST}\s(?:push\b{_REST}\s(?:--force|--mirror|-[a-z]*[fd]\b|[+:]\S)"
    rf"|reset\b{_REST}--hard|clean\b|restore\b|checkout\b{_REST}\s(?:--\s|\.(?![\w/])|-f\b|--force)"
    r"|stash (?:drop|clear)|branch -D|filter-(?:branch|repo))",
    "destroys data": r"\bdrop[ _:-]?(?:table|database|schema|db)\b|\bdropdb\b|\btruncate\b|\bdelete from\b"
    r"|\bflush(?:all|db)?\b|\b(?:db|migrate|database)[ :_-](?:drop|reset|fresh|wipe)\b|\.drop\(|\bdeleteMany\b"
    r"|--accept-data-loss|--force-reset|\breset[:_-]db\b",
    "destroys infrastructure": rf"\b(?:{_OPERATORS})\b"
    rf"{_REST}[\s:](?:delete|destroy|uninstall|prune|terminate|rb|rmi)\b|\bdown\b{_REST}\s(?:-v|--volumes)\b"
    r"|(?:-X|--request) ?DELETE\b|\bunpublish\b",
    "changes the system": rf"(?<![\w-])(?:sudo|doas|mkfs|wipefs|fdisk|shutdown|reboot|killall|pkill)(?![\w-])"
    rf"|\bdd\b{_REST}\bof=|\bchmod\b{_REST}777|\bch(?:mod|own) -R|> ?/dev/(?:sd|nvme|disk)",
    "runs downloaded code": r"\b(?:curl|wget|iwr|irm)\b[^\n]{0,300}?\|\s*(?:(?:ba|z)?sh|python\d?|iex)\b"
    r"|[$<]\((?:curl|wget)\b",
    "switches off a safeguard": r"--no-verify\b|--dangerously|--insecure\b",
}
_PATTERNS = {harm: re.compile(pattern, re.IGNORECASE) for harm, pattern in _DESTRUCTIVE.items()}
_SECRET = re.compile(r"\[REDACTED:|\[private\]")


def harm_in(command: str) -> str | None:
    """Deleting a folder of build output is no harm."""
    command = _CLEANS_BUILD.sub("", re.sub(r"[ \t]+", " ", command))
    return next((harm for harm, pattern in _PATTERNS.items() if pattern.search(command)), None)


def bears_secret(text: str, masker: Masker) -> bool:
    """A marker counts: the step needs a secret, and an agent would go looking for it."""
    return bool(_SECRET.search(text)) or masker.text(text) != text
