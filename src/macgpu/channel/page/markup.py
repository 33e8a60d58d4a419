"""Small pieces of the page. Each takes text, and escapes it."""

from html import escape


def link(path: str, text: str) -> str:
    return f'<a href="{escape(path)}">{escape(text)}</a>'


def tag(text: str, style: str = "") -> str:
    return f'<span class="tag {style}">{escape(text)}</span>'


def size(count: int) -> str:
    """In the decimal units that the Finder uses."""
    amount = count / 1000
    for unit in ("kB", "MB"):
        if amount < 999.95:
            return f"{amount:.1f} {unit}"
        amount /= 1000
    return f"{amount:.1f} GB"
