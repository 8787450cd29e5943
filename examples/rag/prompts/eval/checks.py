import re


def cites_only_given_passages(reply: str, case: dict) -> tuple[bool, str]:
    given = range(1, len(case["context"]) + 1)
    invented = [number for number in re.findall(r"\[(\d+)\]", reply) if int(number) not in given]
    return not invented, f"there is no passage {', '.join(invented)}"
