"""Write CSV that spreadsheets open safely."""


def escape_formula(cell: str) -> str:
    """Stop a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def encode_csv(text: str) -> bytes:
    """Excel reads UTF-8 only after a byte-order mark. ASCII needs none, so scripts see none."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")
