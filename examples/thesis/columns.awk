# Keep some columns of a LaTeX table from pmtools. `kept` has their numbers, such as "1 5 6".
BEGIN {
    FS = " & "
    count = split(kept, numbers, " ")
}
/^\\begin\{tabular\}/ {
    alignments = substr($0, length("\\begin{tabular}{") + 1)
    $0 = "\\begin{tabular}{"
    for (i = 1; i <= count; i++) $0 = $0 substr(alignments, numbers[i], 1)
    $0 = $0 "}"
}
NF > 1 {
    sub(/ \\\\$/, "")
    row = $numbers[1]
    for (i = 2; i <= count; i++) row = row FS $numbers[i]
    $0 = row " \\\\"
}
{ print }
