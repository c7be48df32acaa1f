"""One table, saved in the ways that people and spreadsheets save it."""

import csv
import io

FORMS = ("clean", "semicolons", "tabs", "excel", "title", "gaps", "shouting", "reordered")


def saved(rows, form="clean"):
    header, *body = ([str(cell) for cell in row] for row in rows)
    rows = {
        "title": [["Results, 2 of 3"], [], header, *body],
        "gaps": [[*header, ""], *(part for row in body for part in ([f" {c} " for c in row], [""] * 3))],
        "shouting": [
            [name.replace("_", " ").title() for name in header],
            *([c.upper() for c in r] for r in body),
        ],
        "reordered": [["Who", *header[::-1]], *(["me", *row[::-1]] for row in body[::-1])],
    }.get(form, [header, *body])
    text = io.StringIO()
    separator = {"semicolons": ";", "tabs": "\t", "excel": ";"}.get(form, ",")
    csv.writer(text, delimiter=separator, lineterminator="\r\n" if form == "excel" else "\n").writerows(rows)
    first_line = "\ufeffsep=;\r\n" if form == "excel" else ""
    return (first_line + text.getvalue()).encode()
