"""A table for LaTeX."""

import re

from gridarena.evaluation.report.tables import Table

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}


def latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\~^<>&%$#_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), " ".join(text.split()))

    def figure(text: str) -> str:
        with_powers = re.sub(r"e([+-]\d+)", lambda found: rf" \times 10^{{{int(found[1])}}}", text)
        middle, _, ends = with_powers.replace(",", "{,}").partition("\n")
        return (f"${middle}$" if middle else "") + (f" {{\\scriptsize $[{ends.replace('..', ', ')}]$}}" if ends else "")

    body = [" & ".join([f"{{{escaped(name)}}}", *map(figure, cells)]) + r" \\" for name, *cells in table.rows]
    lines = [f"% {escaped(line)}" for line in (f"{table.title}. It needs the package booktabs.", *table.notes)]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.headings) - 1)}}}", r"\toprule"]
    lines += [" & ".join(map(escaped, table.headings)) + r" \\", r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
