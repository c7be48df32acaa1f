"""Which files declare questions. Every pytest run asks, so this imports nothing."""


def is_question_file(name: str) -> bool:
    return name.lower().endswith((".cbm.yaml", ".cbm.yml", ".cbm.jsonl", ".cbm.csv"))
